"""Model + calibration rows + budget → Program."""

from protoc.quantizer.pack.pack_down import pack_down
from protoc.quantizer.quantize import Quantized, quantize

__all__ = ["Quantized", "pack_down", "quantize"]
