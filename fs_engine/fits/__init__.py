"""A model fitted to some rows of a sample: what every finding is written against."""
