"""Speeds, compared with other programs in the same run, and figures too slow for a test."""
