import pytest


@pytest.fixture
def warm(context):
    """A float32 context on an empty store, which keeps pretrained models loaded from test to test."""
    from metric_kit import WarmContext

    return WarmContext(context.store, "cpu", "float32")
