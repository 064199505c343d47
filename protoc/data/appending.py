from protoc.data.log.appending import OWN_COLUMNS, LogFile  # noqa: F401
