"""The values that the shell offers for an option. Typer completes commands and flags itself."""


def board_names() -> list[str]:
    from protoc.boards import all_boards

    return [board.name for board in all_boards()]


def port_names() -> list[str]:
    from protoc.device.ports import attached_ports

    return [port.path for port in attached_ports()]
