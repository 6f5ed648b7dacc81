"""The decision process of `task.py` again, compiled. `arrays` describes the data."""
