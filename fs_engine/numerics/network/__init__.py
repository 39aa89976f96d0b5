"""A small multilayer perceptron, compiled."""
