"""The methods, by name."""

from protoc.support.errors import InputError
from protoc.training.assembly.method import Design
from protoc.training.methods.deep_protonn import DEEP_PROTONN
from protoc.training.methods.knn import KNN
from protoc.training.methods.lmnn import LMNN
from protoc.training.methods.nca import NCA
from protoc.training.methods.ncm import NCM
from protoc.training.methods.protonn.method import PROTONN
from protoc.training.settings import Settings

METHODS = {design.name: design for design in (PROTONN, KNN, LMNN, NCA, NCM)}


def design_named(name: str, settings: Settings) -> Design:
    """The method's design, provided that all the settings apply to it."""
    if name not in METHODS:
        raise InputError(f'There is no method "{name}". Choose {", ".join(METHODS)}.')
    design = _variant(name, settings)
    if foreign := settings.beyond(design.fields):
        cure = "Leave it out"
        if others := [other.name for other in designs_for(settings)]:
            cure += f", or use --method {' or '.join(others)}"
        raise InputError(f"{foreign[0]} does not apply to --method {name}. {cure}.")
    return design


def designs_for(settings: Settings) -> list[Design]:
    """The designs to which all the settings apply."""
    variants = (_variant(name, settings) for name in METHODS)
    return [design for design in variants if not settings.beyond(design.fields)]


def _variant(name: str, settings: Settings) -> Design:
    is_deep = name == "protonn" and settings.embedding in ("mlp", "conv")
    return DEEP_PROTONN if is_deep else METHODS[name]
