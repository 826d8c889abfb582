"""The tutorial with no stand-in."""

import pytest

from following import follow
from manual import read


@pytest.mark.slow
def test_the_tutorial_as_printed(own_registry):
    assert "Grounded (ours)" in follow(read("docs/tutorial.md"))
