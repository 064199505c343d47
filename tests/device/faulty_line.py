"""A serial line that misbehaves, in ways that a seed decides."""

import random
import time
from collections import Counter

FLAG = b"\x7e"


class FaultyLine:
    """A real serial port whose traffic, in both directions, passes through `damage`."""

    def __init__(self, port, damage):
        self.port, self.damage = port, damage

    def write(self, sent):
        self.port.write(self.damage(sent))

    def read(self, size):
        # Whole frames at a time, so that a seed gives the same faults however the bytes arrive.
        received = self.port.read_until(FLAG) if size else b""
        return self.damage(received) if len(received) > 1 else received

    def __getattr__(self, name):
        return getattr(self.port, name)


class Faults:
    """Damages one of the first twelve messages for certain, and any other by chance.

    Each method with a name in `KINDS` takes a message, cut in two at a random byte.
    """

    KINDS = ("drop", "flip", "repeat", "zero", "noise", "echo", "lose", "hold", "delay", "reset")

    def __init__(self, seed, board):
        self.random, self.board, self.counts = random.Random(seed), board, Counter()
        self.rate = self.random.choice([0.01, 0.05, 0.15, 0.3])
        self.until_first = self.random.randrange(12)
        self.resets_left = self.random.randrange(3)
        # What a bootloader or the last sketch left on the line, in each direction.
        self.held = {side: self.random.randbytes(self.random.choice([0, 200])) for side in (0, 1)}

    def __call__(self, message):
        self.is_request = message.startswith(FLAG)
        late, self.held[self.is_request] = self.held[self.is_request], b""
        self.until_first -= 1
        if self.until_first != -1 and self.random.random() > self.rate:
            return late + message
        kind = self.random.choice(self.KINDS if self.resets_left else self.KINDS[:-1])
        self.counts[kind] += 1
        # The end of a frame is its weakest place.
        at = self.random.choice([self.random.randrange(len(message)), len(message) - 1])
        return late + getattr(self, kind)(message[:at], message[at:])

    def drop(self, before, after):
        return before[:-1] + after

    def flip(self, before, after):
        return before + bytes([after[0] ^ 1 << self.random.randrange(8)]) + after[1:]

    def repeat(self, before, after):
        return before + before[-1:] + after

    def zero(self, before, after):
        """As a UART reads a break in the line."""
        return before + b"\0" + after

    def noise(self, before, after):
        return before + self.random.randbytes(self.random.randrange(1, 90)) + after[1:]

    def echo(self, before, after):
        return 2 * (before + after)

    def lose(self, before, after):
        return b""

    def hold(self, before, after):
        """The rest comes with the next message."""
        self.held[self.is_request] = after
        return before

    def delay(self, before, after):
        time.sleep(0.03)
        return before + after

    def reset(self, before, after):
        self.resets_left -= 1
        self.board.press_reset()
        return before + after
