"""The cost and its derivatives, as sums over blocks."""
