"""Standard errors and tests of a fitted theta, and the diagnosis of collinearity and separation."""
