"""What maps a row to the space that is searched: a projection or a network."""
