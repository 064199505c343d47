"""The stage in front of a model that turns a stream of samples into rows of readings."""

from protoc.windows.frontend import Channel, Feature, Frontend
from protoc.windows.takes import Takes
from protoc.windows.trigger import Trigger
from protoc.windows.window import Window

__all__ = ["Channel", "Feature", "Frontend", "Takes", "Trigger", "Window"]
