"""An input document as a sequence of leaves. Start with `leaves`."""
