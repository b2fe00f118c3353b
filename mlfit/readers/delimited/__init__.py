"""Delimited text. `layout` works out from the first lines how it is written, and `parser` then reads each piece."""
