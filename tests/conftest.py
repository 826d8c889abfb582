"""Fixtures for all tests. Only pytest is imported here, so the CUDA tests run on a host with nothing but torch."""

from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """Real articles and labels, which are not part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real data in ../shared/data")
    return folder


@pytest.fixture
def context(tmp_path):
    """A float32 CPU context on an empty store."""
    from cofactbench import Context, Store

    store = Store(tmp_path / "store")
    yield Context(store, "cpu", "float32")
    store.close()


@pytest.fixture
def own_registry(monkeypatch, tmp_path):
    """The test works in an empty folder, and what it registers is gone after it."""
    from cofactbench import registry

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_registered", {kind: dict(found) for kind, found in registry._registered.items()})
    monkeypatch.setattr(registry, "_files", {})
