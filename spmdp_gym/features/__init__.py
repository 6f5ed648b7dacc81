"""Feature ids, word shapes, and the kernels that score and update."""
