"""Model + calibration rows + budget → Program."""

from protoc.quantizer.quantize import Quantized, quantize

__all__ = ["Quantized", "quantize"]
