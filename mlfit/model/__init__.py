"""A fitted model, and the file that it is saved in."""
