"""Data files in; arrays and labels out."""

from protoc.data.dataset import Dataset
from protoc.data.read import for_model, read_for_model, read_for_training, read_predictions
from protoc.data.schema import Roles, Schema
from protoc.data.sources import Sources, files_of, name_of

__all__ = [
    "Dataset",
    "Roles",
    "Schema",
    "Sources",
    "files_of",
    "for_model",
    "name_of",
    "read_for_model",
    "read_for_training",
    "read_predictions",
]
