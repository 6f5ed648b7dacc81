"""Choosing among candidates: argmax, sampling, decoders and beams."""
