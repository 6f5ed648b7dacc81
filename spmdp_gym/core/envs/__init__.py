"""The Gymnasium envs that every task shares, single and vector."""
