"""The decision process of `plain.py` again, compiled. `arrays` describes the data."""
