"""Bytes become the text that was saved, or the file is refused."""

import numpy as np
import pytest

from protoc.data import read_for_training
from protoc.support.errors import InputError


def table(labels, rows=40):
    return "".join(f"{labels[n % len(labels)]},{n / 7:.2f}\n" for n in range(rows))


def labels_of(path, **reading):
    return set(read_for_training(path, "1", **reading)[0].labels())


@pytest.mark.parametrize("rows", [3, 30, 300])
@pytest.mark.parametrize(
    "labels", ["é è ê", "Å Ä Ö", "ü ö", "à a", "€ £", "−1 x", "✓ ✗", "бег шаг", "走 跑", "👍 👎"]
)
def test_labels_that_do_not_read_like_prose(file, labels, rows):
    labels = labels.split()
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        if encoding != "cp1252" or max(map(ord, "".join(labels).replace("€", ""))) < 256:
            assert labels_of(file(table(labels, rows).encode(encoding))) == set(labels)


@pytest.mark.parametrize("above", [0, 5000])
@pytest.mark.parametrize(("encoding", "labels"), [("cp1250", "ŤťŹź"), ("shift_jis", "、。歩走")])
def test_no_byte_is_replaced(file, encoding, labels, above):
    path = file((table("x", above) + table(labels)).encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        labels_of(path)
    assert labels_of(path, encoding=encoding) - {"x"} == set(labels)
    with pytest.raises(InputError, match="another --encoding"):
        labels_of(path, encoding="utf-8")


def test_an_arrays_labels_may_be_bytes(tmp_path):
    path, x = tmp_path / "data.npz", np.eye(2)
    np.savez(path, x=x, y=np.char.encode(["é", "è"], "utf-8"))
    assert read_for_training(path)[0].y.tolist() == ["é", "è"]
    np.savez(path, x=x, y=np.char.encode(["Ť", "ť"], "cp1250"))
    with pytest.raises(InputError, match=r"labels of .* is not text"):
        read_for_training(path)
