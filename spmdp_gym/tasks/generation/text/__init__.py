"""Continue an optional prime, word by word."""
