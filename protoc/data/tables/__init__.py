"""Reads a table, from whichever format: finds it, works out its columns, and parses its body."""
