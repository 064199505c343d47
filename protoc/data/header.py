from protoc.data.tables.header import TOP_ROWS  # noqa: F401
