"""Ways to place the prototypes, and to stand a few of them in for many rows."""
