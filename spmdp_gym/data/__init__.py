"""Trees, text and files. `formats` reads people's files, and `corpora` the public ones."""
