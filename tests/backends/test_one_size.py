"""Every command gives one size for one model."""

import pytest
from commands import succeed
from models import write_csv
from quantizer.test_quantizer import crowded_rows


@pytest.mark.parametrize("board", [None, "mega", "generic"])
def test_train_inspect_and_compile_give_the_same_model_bytes(board, tmp_path):
    x, y = crowded_rows()
    data, model = write_csv(tmp_path / "rows.csv", x[:600], y[:600]), tmp_path / "model.pt"
    settings = "--method", "knn", "--neighbors", 1, "--vote", "plain", "--prototypes", 600
    trained = succeed("train", data, *settings, *(["--board", board] if board else []), "-o", model)
    inspected = succeed("inspect", model)
    built = succeed("compile", model, "--board", board or "uno", "--no-build", "-o", tmp_path / "b")
    assert trained["model_bytes"] == inspected["model_bytes"] == built["model_bytes"]
    # A ball tree takes bytes that the most compact layout does not.
    [tables] = (tmp_path / "b").rglob("model_tables.c")
    assert ("model_balls" in tables.read_text()) == (board != "generic")
