"""Finds the folders that ship beside the Python code."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel holds them inside the package; a checkout holds them at its root.
_ROOT = _PACKAGE / "_assets" if (_PACKAGE / "_assets").is_dir() else _PACKAGE.parent

BOARDS = _ROOT / "boards"
TEMPLATES = _ROOT / "firmware_templates"
