"""The integer program: its ops, the simulator that defines them, and what they cost."""

from protoc.program.program import Program

__all__ = ["Program"]
