"""Methods for --method examples/methods.py:NAME, by SciPy's protocol for a custom minimiser."""

from scipy.optimize import OptimizeResult


def momentum(fun, x0, args=(), jac=None, callback=None, rate=0.5, decay=0.8, maxiter=100_000, **unused):
    """Polyak's heavy ball. It needs no stopping test: mlfit ends the run from within the callback."""
    x, velocity = x0, 0 * x0
    for _ in range(maxiter):
        velocity = decay * velocity - rate * jac(x)
        x = x + velocity
        callback(x)
    return OptimizeResult(x=x, fun=fun(x))


def rmsprop(fun, x0, batches, callback=None, rate=0.1, decay=0.99, **unused):
    """Tieleman and Hinton's. Each of the endless `batches` is a function that gives its own gradient at any x."""
    x, mean_square = x0, 0 * x0
    for update, gradient_at in enumerate(batches, 1):
        gradient = gradient_at(x)
        mean_square = decay * mean_square + (1 - decay) * gradient**2
        x = x - rate / update**0.5 * gradient / (mean_square**0.5 + 1e-8)
        callback(x)
