"""From files to chunks of named columns.

`opening` picks a `Reader` from the table in `formats`. They are in `delimited`, `workbooks`, `typed` and `libsvm`.
"""
