"""Turns labelled rows and limits into the most accurate float model that keeps the limits."""
