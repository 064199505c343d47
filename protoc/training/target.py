"""OLD: use `limits_of` and `Limits`."""

from protoc.support.limits import RESERVED_FLASH
from protoc.training.limits import limits_of as Target

__all__ = ["RESERVED_FLASH", "Target"]
