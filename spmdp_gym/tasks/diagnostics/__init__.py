"""Generated tasks that each isolate one difficulty, as bsuite does for control tasks.

They share one rule: each position has a *cue*, and a fixed table gives each cue its label. A state
has a single feature, so a linear policy is a table too, and only the learning can be at fault.
"""
