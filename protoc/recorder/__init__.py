"""Records what a sketch prints, into a log or a folder of takes.

`listening` turns a port's bytes into rows, and one of the `keepers` stores them. For a folder, a
`cutter` says where each take starts and ends: by `movement`, by a key, or as one long take.
"""

from protoc.recorder.keepers import Recorded
from protoc.recorder.recording import record

__all__ = ["Recorded", "record"]
