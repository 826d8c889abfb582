"""The store: one SQLite file of content-addressed entries and runs, beside a folder of trained parts."""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self, TypeVar

from cofactbench.errors import CofactError

T = TypeVar("T")

FORMAT_VERSION = 1
DTYPE_FILE = "auto-dtype"
_FILE = "store.sqlite"
_APPLICATION_ID = 0x436F4642  # "CoFB": tells our file from any other SQLite database
_SCHEMA = (
    "CREATE TABLE entries (key TEXT PRIMARY KEY, value BLOB NOT NULL)",
    "CREATE TABLE runs (id INTEGER PRIMARY KEY, finished TEXT NOT NULL, title TEXT NOT NULL, key TEXT NOT NULL)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


def digest(*parts: Any) -> str:
    """The key of some JSON values."""
    return hashlib.blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=16).hexdigest()


def stamp(*files: Path) -> str:
    """A key that changes when the files do. Any write changes the ctime, even one that keeps the size and the mtime."""
    states = ((str(file.resolve()), file.stat()) for file in files if file.exists())
    return digest([(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in states]) if files else ""


class Store:
    """Every write is one transaction, so a killed command loses only the batch in hand.

    The rollback journal is kept, because SQLite's write-ahead log does not work on network disks.
    """

    def __init__(self, folder: Path, parent: Path | None = None) -> None:
        """A shard's store shares the trained parts and the dtype of the store in `parent`."""
        self.folder, self._parts = folder, (parent or folder) / "parts"
        self.dtype_file = (parent or folder) / DTYPE_FILE
        self.path = folder / _FILE
        with self._errors():
            folder.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(self.path, timeout=600, isolation_level=None)
        if self._header() == (0, 0, 0):
            with self._transaction():
                if self._header() == (0, 0, 0):  # another command may have been quicker
                    for statement in _SCHEMA:
                        self._db.execute(statement)
        application, version, _ = self._header()
        if application != _APPLICATION_ID:
            raise CofactError(f"{self.path} is not a cofactbench store. Name another folder with --store.")
        if version > FORMAT_VERSION:
            raise CofactError(
                f"{self.path} has format {version}, and this release reads format {FORMAT_VERSION}. "
                "Upgrade cofactbench, or name another folder with --store."
            )

    @staticmethod
    def lies_in(folder: Path) -> bool:
        return (folder / _FILE).is_file()

    @classmethod
    def existing(cls, folder: Path) -> Self:
        """For commands that only read: a mistyped folder is an error, and is not created."""
        if not cls.lies_in(folder):
            raise CofactError(f"There is no store in {folder}. Run something first, or name the folder with --store.")
        return cls(folder)

    def close(self) -> None:
        self._db.close()

    def get_bytes(self, keys: Sequence[str]) -> dict[str, bytes]:
        """The stored values among `keys`."""
        query = "SELECT e.key, e.value FROM json_each(?) AS wanted CROSS JOIN entries AS e ON e.key = wanted.value"
        with self._errors():
            rows = self._db.execute(query, [json.dumps(sorted(set(keys)))])
            return {key: zlib.decompress(value) for key, value in rows}

    def put_bytes(self, values: Mapping[str, bytes]) -> None:
        """Add entries. The first value of a key stays, so commands that share a store agree."""
        rows = [(key, zlib.compress(value, 1)) for key, value in values.items()]
        with self._transaction():
            self._db.executemany("INSERT OR IGNORE INTO entries VALUES (?, ?)", rows)

    def get(self, keys: Sequence[str]) -> dict[str, Any]:
        found = self.get_bytes(keys)
        return dict(zip(found, json.loads(b"[%b]" % b",".join(found.values())), strict=True))  # one parse is quicker

    def put(self, values: Mapping[str, Any]) -> None:
        self.put_bytes({key: json.dumps(value, allow_nan=False).encode() for key, value in values.items()})

    def remembered(self, key: str, find: Callable[[], T]) -> T:
        """The value under `key`, as JSON. `find` is called only if there is none."""
        if self.missing([key]):
            self.put({key: find()})
        found: T = self.get([key])[key]
        return found

    def missing(self, keys: Sequence[str]) -> set[str]:
        query = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT key FROM entries)"
        with self._errors():
            return {key for (key,) in self._db.execute(query, [json.dumps(list(keys))])}

    def absorb(self, folder: Path) -> None:
        """Add the entries of the store in `folder`."""
        with self._errors():
            self._db.execute("ATTACH ? AS other", [str(folder.absolute() / _FILE)])
            try:  # one statement is one transaction, which takes no write lock on the other store
                self._db.execute("INSERT OR IGNORE INTO entries SELECT * FROM other.entries")
            finally:
                self._db.execute("DETACH other")

    def part_folder(self, name: str, key: str) -> Path:
        return self._parts / f"{name}-{key}"

    def add_run(self, title: str, record: Mapping[str, Any], finished: str | None = None) -> int:
        """Note a finished run, and return its number."""
        key = digest("run", record)
        self.put({key: record})
        row = (finished or datetime.now(UTC).isoformat(timespec="milliseconds"), title, key)
        with self._transaction():
            return self._db.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?)", row).lastrowid or 0

    def runs(self) -> list[tuple[int, str, str, str]]:
        """Each run's number, time, title and the key of its record, oldest first."""
        with self._errors():
            return self._db.execute("SELECT * FROM runs ORDER BY id").fetchall()

    def _header(self) -> tuple[int, int, int]:
        query = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        with self._errors():
            header: tuple[int, int, int] = self._db.execute(query).fetchone()
        return header

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._errors(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, zlib.error, OSError) as error:
            raise CofactError(f"Cannot use the store {self.path}: {error}. It was left as it is.") from error
