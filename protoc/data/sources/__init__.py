"""Gathers files, folders and archives into one data set. `gathering.gather` is the way in."""
