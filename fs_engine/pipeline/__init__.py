"""From a table and a spec to parts that can run anywhere, and from their outputs to a result."""
