"""Frozen pretrained encoders, whose vectors labelling and parsing can read."""
