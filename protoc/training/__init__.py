"""Labelled rows and limits in; the most accurate float model that keeps them out."""
