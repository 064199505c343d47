"""Shrinks a trained model to a budget."""
