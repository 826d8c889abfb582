import json
import textwrap

import pytest

from cofactbench.cli import build_app


@pytest.fixture(autouse=True)
def isolated(own_registry):
    """Every test here registers something."""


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
