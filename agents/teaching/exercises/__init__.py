"""The checks of the lessons' exercises. `check.py` finds them, and each lesson has a file."""
