"""The command line: options in, one call to the Python interface, an exit status out."""
