"""Ways to see into an episode: play it, replay it, explain a choice, draw its state space."""
