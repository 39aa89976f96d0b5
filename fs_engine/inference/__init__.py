"""Tests of a term, their covariances, and predictions out of fold."""
