"""One call of `learn`: dealing the examples, keeping checkpoints, and stopping."""
