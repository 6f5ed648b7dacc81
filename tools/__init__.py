"""What builds the docs site and checks a release. None of it is installed."""
