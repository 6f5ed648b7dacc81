"""Tree transformation (section 6 of the paper)."""
