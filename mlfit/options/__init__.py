"""The options, as the command line and Python both take them: their names, their values and their checks."""
