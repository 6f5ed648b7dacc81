"""Files whose unit is the token: columns, CoNLL-U, sentence rows and plain text."""
