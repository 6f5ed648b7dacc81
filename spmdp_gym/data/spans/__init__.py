"""Files that mark spans of a text by character offsets: annotation exports, brat and PubTator."""
