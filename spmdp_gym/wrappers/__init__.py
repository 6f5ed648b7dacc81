"""Fixed-shape views for generic RL libraries."""
