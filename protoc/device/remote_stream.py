"""The stream in the verification firmware, as the host drives it."""

import struct
from typing import NamedTuple

import numpy as np

from protoc.device.frames import Command
from protoc.device.link import Link, Restarted
from protoc.program import Program
from protoc.program.ops import BYTE_TOP

VALUES_PER_REQUEST = 15
_REPLY = struct.Struct("<Hh")


class Pushed(NamedTuple):
    """The answers so far, modulo 2^16; the last call's result; and its input, if it has one."""

    n_answers: int
    result: int
    input: np.ndarray


class RemoteStream:
    """A stream on the board, from its reset on."""

    def __init__(self, link: Link, program: Program, smoothing: int = 1) -> None:
        self._link, self._n_values = link, 0
        self._input_type = np.dtype("u1" if program.encode.top == BYTE_TOP else "<u2")
        link.request(Command.RESET_STREAM, bytes([smoothing]))

    def push(self, samples: np.ndarray) -> Pushed:
        """Integers go through `model_push_int`."""
        is_whole = samples.dtype.kind == "i"
        command = Command.PUSH_INTEGERS if is_whole else Command.PUSH_FLOATS
        values = samples.astype("<i4" if is_whole else "<f4").ravel()
        for at in range(0, max(len(values), 1), VALUES_PER_REQUEST):
            part = values[at : at + VALUES_PER_REQUEST]
            pushed = self._request(command, part.tobytes(), len(part))
        return pushed

    def begin_take(self) -> Pushed:
        return self._request(Command.BEGIN_TAKE)

    def end_take(self) -> Pushed:
        return self._request(Command.END_TAKE)

    def read_input(self) -> np.ndarray:
        """That of the last take, even if it was not announced."""
        return self._request(Command.READ_INPUT).input

    def _request(self, command: Command, values: bytes = b"", count: int = 1) -> Pushed:
        reply = self._link.request(command, (self._n_values % 2**16).to_bytes(2, "little") + values)
        self._n_values += count
        try:
            n_answers, result = _REPLY.unpack_from(reply)
            return Pushed(n_answers, result, np.frombuffer(reply[_REPLY.size :], self._input_type))
        except (ValueError, struct.error):
            raise Restarted from None
