"""The ways to minimise a problem, and the one monitor that judges them all."""
