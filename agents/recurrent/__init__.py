"""The `recurrent` agent. Only `agent`, `settings` and `layout` can be imported without PyTorch."""
