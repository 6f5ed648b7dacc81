"""Name a picture, word by word."""
