"""The fewest rows whose removal overturns a conclusion: a search proposes, a refit proves."""
