"""Formats that give each column a type. Each is a subclass of `batches.BatchReader`."""
