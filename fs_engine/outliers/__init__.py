"""Which rows are outliers: the sequential test and the tests that confirm it."""
