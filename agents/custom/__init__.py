"""Agents that users bring: their own classes, functions and Stable-Baselines3 models."""
