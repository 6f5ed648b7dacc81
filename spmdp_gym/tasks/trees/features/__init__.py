"""What the policy sees: facts about a leaf and about the output so far. Start with `triplets`."""
