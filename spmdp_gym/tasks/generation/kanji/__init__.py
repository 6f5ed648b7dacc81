"""Draw a character from quantised pen moves."""
