"""Losses for --loss examples/losses.py:NAME. Each takes arrays of scores and targets, and gives one value a row."""

import autograd.numpy as np

HUBER_THRESHOLD = 1.0  # in the units of the target


def huber(z, y):
    """Squared error near the fit and absolute error far from it. predict gives the fitted value."""
    error = np.abs(z - y)
    return np.where(error <= HUBER_THRESHOLD, error**2 / 2, HUBER_THRESHOLD * (error - HUBER_THRESHOLD / 2))


def poisson(z, y):
    """For counts: half the deviance. predict gives z, the logarithm of the expected count."""
    return np.exp(z) - y * z + y * np.log(np.maximum(y, 1e-300)) - y
