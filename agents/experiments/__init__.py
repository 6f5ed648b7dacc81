"""`tune`, `compare` and `reproduce`. Each makes a list of jobs, has `runner.py` run them, and
reports on their results. Start with `jobs.py`, and then `tuning.py`."""
