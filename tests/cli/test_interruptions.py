"""A signal, a full disk or a closed pipe costs no earlier output, and leaves nothing running."""

import os
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from commands import protoc, snapshot, succeed
from damage import tiny_models
from device.support import wait_until

from protoc import Build, compile
from protoc.device import host, processes
from protoc.support.errors import InputError, ToolError
from protoc.support.files import write_atomically
from protoc.training.tuning.study import open_study, storing

MODEL = tiny_models()["scores"]
PROTOC = (sys.executable, "-m", "protoc")


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MODEL.save("model.pt")
    Path("rows.csv").write_text("x,y,z,label\n" + "1,2,3,a\n90,9,9,new\n" * 30)
    return compile(MODEL, "uno", "build", build=False, learn=2).folder


@contextmanager
def room_for(size):
    """No file can grow past `size`, in this process or in those that it starts."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    "command",
    [
        "enroll model.pt rows.csv -o model.pt",
        "compile model.pt --no-build --zip",
        "compile model.pt --no-build --library library",
        "simulate build rows.csv -o predictions.csv",
        "report build -o report.html",
        "teach build rows.csv --offline",
        "teach build --offline --backup backup.json",
    ],
)
def test_a_full_disk_leaves_the_earlier_output(command, build, tmp_path):
    succeed(*command.split())
    before = snapshot(tmp_path)
    with room_for(64):
        outcome = protoc(*command.split())
    outcome.assert_failed(2, "free space")
    assert snapshot(tmp_path) == before


def test_no_room_for_a_build_is_not_blamed_on_the_sources(build, tmp_path):
    with room_for(64):
        outcome = protoc("verify", build, "--virtual")
    outcome.assert_failed(3, "PROTOC_CACHE_DIR")
    with room_for(64), pytest.raises(ToolError, match="TMPDIR"):
        processes.run(["avr-gcc", "-xc", "-c", os.devnull], folder=tmp_path)


def test_a_study_that_fills_the_disk_is_explained_and_kept(tmp_path):
    storage = str(tmp_path / "trials")
    study = open_study(storage, "study")
    study.tell(study.ask(), [1, 2, 3])
    with pytest.raises(InputError, match="Cannot keep trials"), storing(storage), room_for(64):
        study.ask()
    assert [trial.values for trial in open_study(storage, "study").trials] == [[1, 2, 3]]


def test_a_cache_that_lost_files_is_made_again(tmp_path, monkeypatch):
    def make(folder):
        (folder / "tool").write_text(f"made {len(made)} times before")
        made.append(folder)

    monkeypatch.setenv("PROTOC_CACHE_DIR", str(tmp_path))
    made = []
    with ThreadPoolExecutor(4) as pool:
        [folder] = set(pool.map(lambda _: host.cached("tools", ["1.0"], make), range(4)))
    (folder / "tool").unlink()
    assert (host.cached("tools", ["1.0"], make) / "tool").read_text() == "made 1 times before"


def test_writers_of_one_file_do_not_mix(tmp_path):
    path, contents = tmp_path / ("long" * 63), [bytes([byte]) * 2**18 for byte in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda content: write_atomically(path, content), contents))
    assert path.read_bytes() in contents and list(tmp_path.iterdir()) == [path]


def test_compiles_into_one_folder_take_turns(build):
    def compiled(name):
        return compile(MODEL, "uno", build, name=name, build=False).manifest["name"]

    names = ["first", "second", "third", "fourth"]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(compiled, names)) == names
    last = Build.open(build)
    assert set(last.files) == set(snapshot(build))
    assert [path.name for path in (build / "lib").iterdir()] == [last.name]


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_output_with_nowhere_to_go_is_no_failed_check(options):
    def run(stdout):
        ended = subprocess.run([*PROTOC, "boards", *options], stdout=stdout, stderr=subprocess.PIPE)
        return ended.returncode, ended.stderr.decode()

    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as unread, Path("/dev/full").open("w") as full:
        assert run(unread) == (141, "")
        status, said = run(full)
    assert status == 3 and "No space left" in said and said.count("\n") == 1


@pytest.mark.parametrize("stop", [signal.SIGHUP, signal.SIGKILL], ids=lambda stop: stop.name)
def test_the_compiler_ends_with_protoc(stop, build, tmp_path):
    """It is caught in the act, reading a header that is a pipe."""
    pipe, temporary, ends = tmp_path / "pipe.h", tmp_path / "temporary", []
    os.mkfifo(pipe)
    temporary.mkdir()
    (build / "src" / "a.c").write_text(f'#include "{pipe}"\n')

    def is_read():
        with suppress(OSError):
            ends.append(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK))
            return True

    with subprocess.Popen(
        [*PROTOC, "verify", build, "--virtual"],
        env=os.environ | {"TMPDIR": str(temporary)},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # even under nohup
    ) as process:
        wait_until(is_read, seconds=120)
        process.send_signal(stop)
    wait_until(lambda: not is_read())
    for end in ends:
        os.close(end)
    if stop != signal.SIGKILL:
        assert process.returncode == 130 and not list(temporary.iterdir())
