"""protoc boards"""

from protoc.cli.frame import Json, show


def boards(as_json: Json = False) -> None:
    """List the built-in boards, with their bytes of memory.

    Example: protoc boards
    """
    from protoc.boards import all_boards
    from protoc.cli.text.device import board_fields, tabulate_boards

    known = all_boards()
    show(as_json, {"boards": [board_fields(board) for board in known]}, tabulate_boards(known))
