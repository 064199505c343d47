import pytest


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Writes files by their paths, in the folder that the test runs in."""
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    return write


@pytest.fixture
def file(save):
    def write(content, name="data.csv"):
        save({name: content})
        return name

    return write
