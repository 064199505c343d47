"""Embeddings trained by gradient descent, and the methods that search them."""
