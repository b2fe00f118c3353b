"""The sizes past which mlfit refuses, or does less. docs/data.md lists them for users."""

COLUMNS = 100_000
FEATURES = 50_000_000
LEVELS = 1_000_000
CLASSES = 1_000
WORDS = 20_000_000
NGRAMS = 3
DEGREE = 30
PRODUCTS = 20_000

# Up to this many coefficients a square matrix of them is formed and factored, which is what
# standard errors and the diagnosis of collinearity and separation need.
FACTORED = 4_000

# Squares, summed over rows, must neither overflow nor vanish.
LARGEST_VALUE = 1e140

# A saved model holds its covariance, for intervals, up to this many coefficients: 5 MB of JSON.
SAVED_COVARIANCE = 500

# Of --formula and --where, and of each expression in a saved model.
FORMULA_LENGTH = 100_000
FORMULA_DEPTH = 100
INTERACTION = 8  # variables in one term
SPLINE_COLUMNS = 100
