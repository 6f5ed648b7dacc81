"""Reading and writing data.

`formats.py` has the table of formats for files of sentences, whose readers are in `tokens/` and
`spans/`. `documents/` reads HTML, XML and records, and `corpora/` the public corpora. Every reader
gets its text from `text.py`, and every command writes through `outputs.py`.
"""
