"""Tuning, and reproducing the paper: many independent jobs, and the reports made of them."""
