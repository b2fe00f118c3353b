"""The command line: options in, one call to a workflow, an exit status out."""
