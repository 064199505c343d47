"""Running out of memory is an error like any other, wherever it happens."""

import errno

import pytest
from commands import protoc


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        OSError(errno.ENOMEM, "Cannot allocate memory"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 9 bytes."),
        ImportError("libtorch_cpu.so: failed to map segment from shared object"),
    ],
)
def test_each_librarys_way_to_say_it(file, monkeypatch, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("protoc.data.read_for_training", fail)
    outcome = protoc("train", file("a,label\n1,x\n"))
    outcome.assert_failed(3, "ran out of memory", "less data")
