"""Each file here has a function `measure(repeats)` that yields rows of the table."""
