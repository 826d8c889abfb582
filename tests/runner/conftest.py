import pytest

from cofactbench.context import Context
from cofactbench.runner.parts import PlacedPart
from run_kit import tiny_flags


@pytest.fixture
def flags(tmp_path):
    return tiny_flags(tmp_path)


@pytest.fixture
def work(monkeypatch):
    """What runs have computed since it was last cleared: each stage's title with its number of items."""
    done, fill, train = {}, Context.fill, PlacedPart._train

    def counted_fill(self, title, items, *rest):
        done[title] = done.get(title, 0) + len(items)
        fill(self, title, items, *rest)

    def counted_train(self):
        done[f"Training {self.part.name}"] = 1
        train(self)

    monkeypatch.setattr(Context, "fill", counted_fill)
    monkeypatch.setattr(PlacedPart, "_train", counted_train)
    return done
