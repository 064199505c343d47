"""The stage in front of a model that turns a stream of samples into rows of readings."""

from protoc.windows.window import Channel, Feature, Window

__all__ = ["Channel", "Feature", "Window"]
