"""Chooses the scaling that turns readings into levels."""
