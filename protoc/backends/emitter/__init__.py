"""Program + Board → source files."""

from protoc.backends.emitter.library import emit_library

__all__ = ["emit_library"]
