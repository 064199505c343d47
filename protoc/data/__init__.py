"""Data files in; arrays and labels out."""

from protoc.data.dataset import Dataset
from protoc.data.read import read_for_model, read_for_training
from protoc.data.schema import Schema

__all__ = ["Dataset", "Schema", "read_for_model", "read_for_training"]
