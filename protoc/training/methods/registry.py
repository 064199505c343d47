"""The methods, by name."""

from protoc.support.errors import InputError
from protoc.training.methods.deep.nca import NCA
from protoc.training.methods.deep.ncm import NCM
from protoc.training.methods.deep.protonn import DeepProtoNN
from protoc.training.methods.knn.method import KNN
from protoc.training.methods.lmnn.method import LMNN
from protoc.training.methods.method import Method
from protoc.training.methods.protonn.method import ProtoNN
from protoc.training.settings import Settings

METHODS: dict[str, type[Method]] = {
    method.name: method for method in (ProtoNN, KNN, LMNN, NCA, NCM)
}


def method_named(name: str, settings: Settings) -> type[Method]:
    """The method, provided that all the settings apply to it."""
    if name not in METHODS:
        raise InputError(f'There is no method "{name}". Choose {", ".join(METHODS)}.')
    method = _variant(name, settings)
    if foreign := settings.beyond(method.setting_names()):
        cure = "Leave it out"
        if others := [other.name for other in methods_for(settings)]:
            cure += f", or use --method {' or '.join(others)}"
        raise InputError(f"{foreign[0]} does not apply to --method {name}. {cure}.")
    return method


def methods_for(settings: Settings) -> list[type[Method]]:
    """The methods to which all the settings apply."""
    variants = (_variant(name, settings) for name in METHODS)
    return [method for method in variants if not settings.beyond(method.setting_names())]


def _variant(name: str, settings: Settings) -> type[Method]:
    is_deep = name == "protonn" and settings.embedding in ("mlp", "conv")
    return DeepProtoNN if is_deep else METHODS[name]
