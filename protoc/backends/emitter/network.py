from protoc.backends.portable.context import describe_layer  # noqa: F401
