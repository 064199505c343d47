"""A compiler that puts accurate classifiers on AVR microcontrollers.

The names in `__all__` are the public API. Each is imported on first use, since some are slow.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from protoc.build import Build, compile
    from protoc.estimators import KNN, LMNN, NCA, NCM, ProtoNN
    from protoc.importers.convert import convert
    from protoc.model.model import Model, load
    from protoc.recorder import record
    from protoc.support.errors import ProtocError, ProtocWarning

__all__ = [
    "KNN",
    "LMNN",
    "NCA",
    "NCM",
    "Build",
    "Model",
    "ProtoNN",
    "ProtocError",
    "ProtocWarning",
    "compile",
    "convert",
    "load",
    "record",
]

_MODULES = {
    "Build": "build",
    "KNN": "estimators",
    "LMNN": "estimators",
    "Model": "model.model",
    "NCA": "estimators",
    "NCM": "estimators",
    "ProtoNN": "estimators",
    "ProtocError": "support.errors",
    "ProtocWarning": "support.errors",
    "compile": "build",
    "convert": "importers.convert",
    "load": "model.model",
    "record": "recorder",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("protoc-mcu")
    if name not in _MODULES:
        raise AttributeError(f"module 'protoc' has no attribute '{name}'")
    return getattr(import_module(f"protoc.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
