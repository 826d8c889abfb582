import json
import textwrap

import pytest

from cofactbench import registry
from cofactbench.cli import build_app


@pytest.fixture(autouse=True)
def own_registry(monkeypatch, tmp_path):
    """Each test works in an empty folder, and what it registers is gone after it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_registered", {kind: dict(found) for kind, found in registry._registered.items()})
    monkeypatch.setattr(registry, "_files", {})


@pytest.fixture
def plugin(tmp_path):
    """Writes a plugin file, below the usual imports."""

    def write(body, name="plugin.py"):
        (tmp_path / name).write_text(
            f"from cofactbench import Example, Metric, Score, dataset, metric, system\n{textwrap.dedent(body)}"
        )
        return name

    return write


@pytest.fixture
def command(capsys):
    """Runs a command, and returns the rows that it prints."""

    def run(*arguments):
        build_app()([*map(str, arguments), "--format", "json"], standalone_mode=False)
        return json.loads(capsys.readouterr().out)["rows"]

    return run


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    import tiny_models

    return tiny_models.save(tmp_path_factory.mktemp("backbone"), "t5")
