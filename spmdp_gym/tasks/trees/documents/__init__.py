"""Between people's documents and the paper's bare trees, in both directions."""
