"""One HTML page about a build: its mistakes, its embedding, its memory and its time."""

from protoc.report.page import Report

__all__ = ["Report"]
