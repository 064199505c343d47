"""Compiles a model into a build folder, and works with such folders."""

from protoc.build.build import Build
from protoc.build.compiler import compile

__all__ = ["Build", "compile"]
