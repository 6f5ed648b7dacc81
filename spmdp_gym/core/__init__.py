"""The contract: tasks, problems, batches, candidates, spaces and the two envs."""
