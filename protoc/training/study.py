"""Opens the Optuna study that holds a search's trials."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import optuna
from filelock import FileLock
from sqlalchemy.exc import SQLAlchemyError

from protoc.errors import InputError, ToolError
from protoc.files import explained

# Part of every study's name. Raise it when stored trials stop being comparable with new ones.
FORMAT = 1
SQLITE_PATIENCE_SECONDS = 60


def study_name(*identity: bytes | memoryview) -> str:
    """Workers share trials only if they have the same data, limits, settings and seed."""
    digest = hashlib.sha256()
    for part in identity:
        digest.update(part)
    return f"protoc-{FORMAT}-{digest.hexdigest()[:16]}"


def open_study(storage: str, name: str) -> optuna.Study:
    """`storage` is a database URL, or the path of an SQLite file."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    url = storage if "://" in storage else _file_url(Path(storage))
    options = {"connect_args": {"timeout": SQLITE_PATIENCE_SECONDS}} if url[:6] == "sqlite" else {}
    # Workers that start together would race to create the tables.
    lock = Path(tempfile.gettempdir(), f"{study_name(url.encode())}.lock")
    try:
        with FileLock(lock):
            return optuna.create_study(
                storage=optuna.storages.RDBStorage(url, engine_kwargs=options),
                study_name=name,
                directions=["maximize", "minimize", "minimize"],
                load_if_exists=True,
            )
    except ImportError as error:
        driver = getattr(error.__cause__, "name", None) or "its driver"
        raise ToolError(f"That --storage database needs {driver}. Install it with pip.") from None
    except Exception as error:  # Every database driver fails in its own way.
        raise _unusable(storage, error) from None


@contextmanager
def storing(storage: str) -> Iterator[None]:
    """Explains a database that fails in mid-search, as on a full disk."""
    try:
        yield
    except (SQLAlchemyError, optuna.exceptions.StorageInternalError) as error:
        raise _unusable(storage, error) from None


def _unusable(storage: str, error: Exception) -> InputError:
    said = getattr(error, "orig", None) or getattr(error.__cause__, "orig", error)
    cause = str(said).strip().partition("\n")[0]
    place = "that --storage URL" if "://" in storage else storage  # A URL may hold a password.
    return InputError(
        f"Cannot keep trials in {place}: {cause}. Check the free space, or give --storage a new "
        "file or a URL such as postgresql://user@host/database."
    )


def _file_url(path: Path) -> str:
    with explained(path, "write"):
        path.parent.mkdir(parents=True, exist_ok=True)
    return f"sqlite:///{path.resolve()}"
