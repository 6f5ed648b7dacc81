"""Model files: writing them, and reading them back safely."""
