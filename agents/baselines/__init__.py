"""The methods that the paper compares with. They learn from examples, not from rewards."""
