"""Program + Board → source files."""

from protoc.emitter.library import emit_library

__all__ = ["emit_library"]
