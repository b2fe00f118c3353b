"""Spreadsheets. A sheet is written out as delimited text, so that the same rules apply to it."""
