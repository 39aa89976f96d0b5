"""Generalised linear models: the linear family under any distribution but the normal."""
