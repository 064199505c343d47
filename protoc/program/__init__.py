"""The integer program: its ops, and the simulator that defines them."""

from protoc.program.program import Program

__all__ = ["Program"]
