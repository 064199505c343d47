"""Stands a few prototypes in for many labelled points, for a vote of the nearest."""

from protoc.training.parts.condensing.condense import Condensed, condense, condensing_work

__all__ = ["Condensed", "condense", "condensing_work"]
