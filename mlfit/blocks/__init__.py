"""Blocks of rows, and the sources that sum a function over them."""
