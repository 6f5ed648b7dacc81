"""The features of a decision: of its element (content), and of the labels near it (context)."""
