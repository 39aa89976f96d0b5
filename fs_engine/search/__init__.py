"""The loop that grows a subset, where it starts, and what it records."""
