from protoc.device.reflash import flash_with_care  # OLD

__all__ = ["flash_with_care"]
