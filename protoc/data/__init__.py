"""Data files in; arrays and labels out."""

from protoc.data.dataset import Dataset
from protoc.data.read import for_model, read_for_model, read_for_training, read_predictions
from protoc.data.schema import Roles, Schema

__all__ = [
    "Dataset",
    "Roles",
    "Schema",
    "for_model",
    "read_for_model",
    "read_for_training",
    "read_predictions",
]
