"""Gathers files, folders and archives into one data set."""

from protoc.data.sources.gathering import gather
from protoc.data.sources.listing import Sources, name_of
from protoc.data.sources.sifting import files_of

__all__ = ["Sources", "files_of", "gather", "name_of"]
