"""Runs the fenced blocks of a page of the docs, as a reader who copies them would."""

import contextlib
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from commands import protoc

ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Block:
    language: str
    text: str


def blocks(page):
    """`page` is relative to the repository. Blocks marked `text` show output, and are left out."""
    content = (ROOT / page).read_text(encoding="utf-8")
    found = re.findall(r"^```(\w*)\n(.*?)^```$", content, re.DOTALL | re.MULTILINE)
    return [Block(*block) for block in found if block[0] != "text"]


def commands(block):
    lines = (
        shlex.split(line, comments=True) for line in block.text.replace("\\\n", "").split("\n")
    )
    return [words for words in lines if words]


def run_page(page, folder, *, rewrite=lambda words: words, names=None, **languages):
    """Runs every block in `folder`, and returns the outcomes of the protoc commands.

    `rewrite` may change a command's words, to name a virtual board's port for instance. Python
    blocks share `names`. Any other language needs a function for its text, as in `cpp=build`.
    """
    outcomes, names = [], {} if names is None else names
    with contextlib.chdir(folder):
        for block in blocks(page):
            if block.language == "sh":
                outcomes += filter(None, (_run(rewrite(words)) for words in commands(block)))
            elif block.language == "python":
                exec(block.text, names)
            else:
                languages[block.language](block.text)
    return outcomes


def _run(words):
    if words[0] != "protoc":
        subprocess.run(words, check=True)
        return None
    outcome = protoc(*words[1:])
    assert outcome.status == 0, (words, outcome)
    return outcome
