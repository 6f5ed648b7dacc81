"""Drawing code that the tasks share: terminal text, pictures and the replay page."""
