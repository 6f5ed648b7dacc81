"""Word alignment between a sentence and its translation."""
