"""Where the cache is."""

import sys

import pytest

from protoc.device.host import cache_folder


@pytest.mark.skipif(sys.platform != "linux", reason="These are Linux's folders.")
def test_the_cache_is_where_the_first_release_left_it(tmp_path, monkeypatch):
    monkeypatch.delenv("PROTOC_CACHE_DIR", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert cache_folder() == tmp_path / ".cache" / "protoc-mcu"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "elsewhere"))
    assert cache_folder() == tmp_path / "elsewhere" / "protoc-mcu"

    (on_a_mac := tmp_path / "Library" / "Caches" / "protoc-mcu").mkdir(parents=True)
    monkeypatch.setattr(sys, "platform", "darwin")
    assert cache_folder() == on_a_mac
