"""Numerical tools that know nothing of searches or tables."""
