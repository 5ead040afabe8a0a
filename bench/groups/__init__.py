"""A module for each group of rows. bench/run finds them here, and calls their `rows()`."""
