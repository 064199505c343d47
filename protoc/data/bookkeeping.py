from protoc.data.tables.bookkeeping import bookkeeping_warnings, counter_warnings  # noqa: F401
