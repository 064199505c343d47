"""Runs data through a compiled program on the host, and scores and checks its answers."""
