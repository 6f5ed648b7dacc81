"""The corpus catalogue, and one reader or writer for each file format."""
