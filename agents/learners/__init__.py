"""One file for each linear learner. Start with `sarsa` and `olpomdp`."""
