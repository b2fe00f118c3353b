"""The terms of a model: what each learns from the training rows, and the columns that it makes."""
