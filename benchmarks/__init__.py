"""Speeds as ratios to peers in the same run, and other figures that take too long for a test."""
