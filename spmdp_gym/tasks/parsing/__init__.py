"""Dependency parsing with labelled arc-hybrid transitions."""
