"""Model + calibration rows + budget → Program."""

from protoc.quantizer.pack.pack_down import pack_down
from protoc.quantizer.quantize import Quantized, as_compiled, quantize

__all__ = ["Quantized", "as_compiled", "pack_down", "quantize"]
