"""What `spmdp predict` does with documents: convert them in groups, and write the results."""
