"""HTML, XML, text and records as trees, and folders of them."""
