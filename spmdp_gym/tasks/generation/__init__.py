"""Outputs written a symbol at a time, until a stop or a length limit: text, kanji, captions."""
