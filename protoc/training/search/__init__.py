"""Chooses a recipe on held-out rows."""
