"""How good predictions are, as sums over blocks."""
