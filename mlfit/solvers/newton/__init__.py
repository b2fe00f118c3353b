"""Newton's method, which is a solver and also judges all the others."""
