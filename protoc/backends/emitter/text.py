from protoc.backends.portable.names import check_name, identifiers  # noqa: F401
