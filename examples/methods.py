"""A method for --method examples/methods.py:momentum, by SciPy's protocol for a custom minimiser."""

from scipy.optimize import OptimizeResult


def momentum(fun, x0, args=(), jac=None, callback=None, rate=0.5, decay=0.8, maxiter=100_000, **unused):
    """Polyak's heavy ball. It needs no stopping test: mlfit ends the run from within the callback."""
    x, velocity = x0, 0 * x0
    for _ in range(maxiter):
        velocity = decay * velocity - rate * jac(x)
        x = x + velocity
        callback(x)
    return OptimizeResult(x=x, fun=fun(x))
