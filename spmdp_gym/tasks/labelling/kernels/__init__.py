"""The compiled loops of labelling. `../plain.py` has the same rules in plain Python."""
