"""What each release stored still opens, and what it promised still holds."""

import contextlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from commands import succeed

import protoc
from releases.archive import floats, integers, promised_names

ARCHIVES = sorted(Path(__file__).parent.glob("*.zip"))


def test_this_release_has_its_archive():
    assert f"{protoc.__version__}.zip" in [archive.name for archive in ARCHIVES]


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.stem)
def test_a_release_still_works(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    promises = json.loads((tmp_path / "promises.json").read_text())
    with contextlib.chdir(tmp_path):
        assert integers() == promises["integers"]
        found = floats()
        for name, scores in promises["floats"].items():
            np.testing.assert_allclose(found[name], scores, 1e-3, 1e-6, err_msg=name)
        for command, fields in promises["fields"].items():
            result = succeed(*command.split())
            assert set(fields) <= set(result), command
            assert result.get("new_trials", 0) == 0, "The study was not resumed."
        names = promised_names()
    assert set(promises["names"]) - names == set()
