"""The artist's words: demands, their classifiers, and the transplants that combine them."""
