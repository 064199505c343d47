"""Data files in; arrays and labels out. The readers are imported when they are first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from protoc.data.dataset import Dataset
from protoc.data.schema import Roles, Schema

if TYPE_CHECKING:
    from protoc.data.read import for_model, read_for_model, read_for_training, read_predictions
    from protoc.data.sources.listing import name_of
    from protoc.data.sources.sifting import files_of

__all__ = [
    "Dataset",
    "Roles",
    "Schema",
    "files_of",
    "for_model",
    "name_of",
    "read_for_model",
    "read_for_training",
    "read_predictions",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'protoc.data' has no attribute '{name}'")
    module = {"files_of": "sources.sifting", "name_of": "sources.listing"}.get(name, "read")
    return getattr(import_module(f"protoc.data.{module}"), name)
