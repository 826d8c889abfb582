"""The store's file."""

import sqlite3
from contextlib import closing

import pytest

from cofactbench import CofactError, Store
from cofactbench.store import FORMAT_VERSION


def test_values_come_back_whole_and_the_first_of_a_key_stays(tmp_path):
    values = {f"key {n}": ["a\u2028\ud800\0'", n / 3, None] for n in range(40_000)}  # more than SQLite's variables
    with closing(Store(tmp_path)) as store:
        store.put(values)
        store.put({"key 0": "later"})
    with closing(Store.existing(tmp_path)) as store:
        assert store.get([*values, "other"]) == values
        assert store.missing([*values, "other"]) == {"other"}


def newer(file):
    with closing(sqlite3.connect(file)) as database:
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")


def foreign(file):
    file.unlink()
    with closing(sqlite3.connect(file)) as database:
        database.execute("CREATE TABLE mine (x)")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (newer, "Upgrade cofactbench"),
        (foreign, "not a cofactbench store"),
        (lambda file: file.write_bytes(b"no database" * 500), "not a database"),
        (lambda file: file.write_bytes(file.read_bytes()[:5000]), "malformed"),
    ],
)
def test_a_damaged_or_newer_store_is_refused_by_name_and_left_alone(tmp_path, damage, message):
    Store(tmp_path).close()
    damage(file := tmp_path / "store.sqlite")
    before = file.read_bytes()
    with pytest.raises(CofactError, match=message) as error:
        Store(tmp_path).put({"key": 1})
    assert str(file) in str(error.value) and file.read_bytes() == before


def test_reading_a_mistyped_store_creates_nothing(tmp_path):
    with pytest.raises(CofactError, match="no store"):
        Store.existing(tmp_path / "typo")
    assert not list(tmp_path.iterdir())
