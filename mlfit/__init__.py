"""Fit linear and logistic regression to a file."""

__version__ = "0.1.0"
