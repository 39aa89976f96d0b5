"""Powers of the response: the fan plot, and an analysis on another scale."""
