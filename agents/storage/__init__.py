"""The file format of models and checkpoints. `load` builds an agent from what it reads."""
