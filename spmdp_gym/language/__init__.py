"""Tasks in words, for language models. Each family's wording is in its `text_form` module."""
