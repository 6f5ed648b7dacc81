"""Spans, such as names: the labels that mark them, and texts that mark them by offsets."""
