"""Datasets on the Hugging Face Hub, from the cache first."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from cofactbench.errors import CofactError, first_line

logger = logging.getLogger(__name__)


def hub_splits(name: str, config: str | None) -> dict[str, Any]:
    """Each split as a `datasets.Dataset`. Once the data is cached, this never waits for the network."""
    from datasets import load_dataset
    from huggingface_hub import dataset_info

    with suppress(Exception), _offline():
        return dict(load_dataset(name, config))
    try:
        dataset_info(name, timeout=10)  # fails at once, where `load_dataset` would retry
        logger.info("Downloading %s", name)
        return dict(load_dataset(name, config))
    except Exception as error:
        raise CofactError(
            f"The dataset {name!r} is neither cached nor to be had from the Hugging Face Hub ({first_line(error)}). "
            "Name a folder with its train, validation and test files with --data."
        ) from error


@contextmanager
def _offline() -> Iterator[None]:
    """`datasets` asks the Hub before it looks in its cache, unless this switch is on. It then logs two warnings."""
    from datasets import config

    library = logging.getLogger("datasets")
    offline, level = config.HF_HUB_OFFLINE, library.level
    config.HF_HUB_OFFLINE = True
    library.setLevel(logging.ERROR)
    try:
        yield
    finally:
        config.HF_HUB_OFFLINE = offline
        library.setLevel(level)
