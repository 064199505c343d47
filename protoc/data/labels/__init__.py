"""Checks that the labels are classes, and that no feature gives them away."""

from protoc.data.labels.checks import lookalikes

__all__ = ["lookalikes"]
