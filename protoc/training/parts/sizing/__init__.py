"""Chooses the sizes of a model so that it keeps the limits, with a module for each shape."""
