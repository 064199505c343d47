"""Files beyond the stated limits are refused, in far less memory than they would fill."""

import gzip
import io
import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from protoc.data import bounds
from protoc.support.errors import InputError

# It may take this much more address space than it has once the reader is imported.
_READ_UNDER_A_CAP = """
import resource, sys
from protoc.data import read_for_training
from protoc.support.errors import InputError
cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 200 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[1:]:
    try:
        print("read", len(read_for_training(path)[0]))
    except InputError as error:
        print(error)
"""


def archive(member, content=b"", declared=None):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as file:
        file.writestr(member, content)
        file.filelist[0].file_size = declared or len(content)
    return saved.getvalue()


def array_header(shape):
    saved = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(saved, header)
    return saved.getvalue()


def test_refusals_under_a_memory_cap(tmp_path):
    wide = b"1," * 9_999 + b"1\n"
    cases = [
        (b"a,label\n1,x\n", "read 1"),
        (b"", "over 1,073,741,824 bytes,"),
        (
            gzip.compress(bytes(bounds.MB)) * 300 + b"\0\0\0\x80",
            "over 1,073,741,824 bytes unpacked",
        ),
        (archive("x.npy", declared=2**30 + 1), "over 1,073,741,824 bytes unpacked"),
        (archive("[Content_Types].xml", declared=2**28 + 1), "over 268,435,456 bytes unpacked"),
        (archive("x.npy", array_header((10**6, 10**6))), "does not fit in the free memory"),
        (b"1\n" * 20_000_002, "over 20,000,000 rows"),
        (b"1," * 2 * bounds.MB, "bytes in one line"),
        (b"1," * 20_000 + b"1\n", "over 20,000 columns"),
        (wide * 3 + b"\n" * 26_000, "over 250,000,000 readings"),
        (b"1,x\n" * 1000 + b"1," * 9_999 + b"\n1" * 50_000, "line 1001: 10000 cells"),
        (b"1 20000:1\n" * 13_000, "over 250,000,000 readings"),
        (b"a,label\n1," + b"x" * 1001, "over 1,000 characters"),
        (b"".join(b"1,%d\n" % n for n in range(100_001)), "over 100,000 different labels"),
    ]
    paths = [tmp_path / str(number) for number in range(len(cases))]
    for path, (content, _) in zip(paths, cases, strict=True):
        path.write_bytes(content)
    os.truncate(paths[1], bounds.MAX_BYTES + 1)  # A hole, which takes no disk.
    command = [sys.executable, "-c", _READ_UNDER_A_CAP, *paths]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    for line, (_, message) in zip(lines, cases, strict=True):
        assert message in line


def test_a_gzip_file_is_measured_whatever_size_it_states(tmp_path, monkeypatch):
    monkeypatch.setattr(bounds, "_TRUSTED_BYTES", 100)
    monkeypatch.setattr(bounds, "MAX_BYTES", 5000)
    path, member = tmp_path / "data.gz", gzip.compress(b"x" * 1000)
    path.write_bytes(member * 5)
    assert bounds.read_content(path) == b"x" * 5000
    path.write_bytes(member * 6)
    with pytest.raises(InputError, match="over 5,000 bytes unpacked"):
        bounds.read_content(path)
