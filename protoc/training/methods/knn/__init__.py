"""k nearest neighbours, among all the rows or among what they are condensed to."""
