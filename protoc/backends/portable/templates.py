"""Renders the files in `firmware_templates/`."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from protoc.support.assets import TEMPLATES


def render_as(prefix: str, template: str, /, **context: Any) -> str:
    """Render a template whose symbols start with `model_`, giving them another prefix."""
    return _environment(prefix).get_template(template).render(context)


class _RenamingLoader(FileSystemLoader):
    """Renames in the template's own text, so templates read as plain C and labels stay intact."""

    def __init__(self, prefix: str) -> None:
        super().__init__(TEMPLATES)
        self._names = {"model": prefix, "MODEL": prefix.upper()}

    def get_source(self, environment: Environment, template: str) -> Any:
        source, *rest = super().get_source(environment, template)
        pattern = r"\b(model|MODEL)(?=_|\.[ch]\b)"
        return re.sub(pattern, lambda match: self._names[match[0]], source), *rest


@cache
def _environment(prefix: str) -> Environment:
    return Environment(
        loader=_RenamingLoader(prefix),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
