"""Teaches a board new classes, and keeps the rows that it was taught from."""
