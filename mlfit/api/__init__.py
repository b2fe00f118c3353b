"""The Python interface, which the commands are clients of."""
