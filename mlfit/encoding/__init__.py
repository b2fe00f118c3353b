"""From chunks of named columns to blocks of numbers, by what the training rows show."""
