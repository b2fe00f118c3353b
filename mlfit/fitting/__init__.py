"""What each command does, from a data set to a result."""
