"""Opens the Optuna study that holds a search's trials."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import optuna
import sqlalchemy
from filelock import FileLock
from sqlalchemy.exc import SQLAlchemyError

from protoc.support.errors import InputError, ToolError
from protoc.support.files import explained

# Part of every study's name. Raise it when stored trials stop being comparable with new ones.
FORMAT = 1
SQLITE_PATIENCE_SECONDS = 60
_LOCK_KEY = int.from_bytes(b"prot")
# The drivers that pip knows by another name, or that would need a compiler under their own.
_PACKAGES = {"psycopg": "psycopg[binary]", "psycopg2": "psycopg2-binary", "mysqldb": "mysqlclient"}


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
    try:
        with _in_turn(url):
            return optuna.create_study(
                storage=optuna.storages.RDBStorage(url, engine_kwargs=options),
                study_name=name,
                directions=["maximize", "minimize", "minimize"],
                load_if_exists=True,
            )
    except ImportError:
        driver = sqlalchemy.engine.make_url(url).get_driver_name()
        raise ToolError(
            f"That --storage URL needs the database driver {driver}. "
            f"Install it with: pip install '{_PACKAGES.get(driver, driver)}'"
        ) from None
    except Exception as error:  # Every database driver fails in its own way.
        raise _unusable(storage, error) from None


@contextmanager
def _in_turn(url: str) -> Iterator[None]:
    """Workers that start together would race to create the tables.

    PostgreSQL can make those of every machine wait. Otherwise a file holds back this machine's.
    """
    if not url.startswith("postgresql"):
        with FileLock(Path(tempfile.gettempdir(), f"{study_name(url.encode())}.lock")):
            yield
        return
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.pool.NullPool).begin() as connection:
        connection.execute(sqlalchemy.select(sqlalchemy.func.pg_advisory_xact_lock(_LOCK_KEY)))
        yield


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
        "file or a URL such as postgresql+psycopg://user@host/database."
    )


def _file_url(path: Path) -> str:
    with explained(path, "write"):
        path.parent.mkdir(parents=True, exist_ok=True)
    return f"sqlite:///{path.resolve()}"
