"""A small multilayer perceptron, built to be refitted thousands of times."""
