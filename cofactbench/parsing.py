"""spaCy's English pipeline: getting it once, and parsing each text once."""

from __future__ import annotations

import logging
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock
from platformdirs import user_cache_path

from cofactbench.errors import CofactError
from cofactbench.store import Store, digest

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

MODEL = "en_core_web_sm"
PARSER = f"{MODEL}-3.8"
"""The pipeline in keys and signatures. It follows the spaCy version that the package pins."""

logger = logging.getLogger(__name__)


def _cache_folder() -> Path:
    return user_cache_path("cofactbench") / PARSER


def parser_present() -> bool:
    return find_spec(MODEL) is not None or _cache_folder().is_dir()


def fetch_parser() -> str | Path:
    """What `spacy.load` takes. The pipeline is not on PyPI, so it comes from spaCy's releases or from conda-forge."""
    if find_spec(MODEL):
        return MODEL
    folder = _cache_folder()
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name("parser.lock")), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        if not folder.is_dir():
            logger.info("Downloading spaCy's %s (13 MB)", MODEL)
            _download(Path(scratch)).rename(folder)
    return folder


def _download(scratch: Path) -> Path:
    commands = [[sys.executable, "-m", "spacy", "download", MODEL, "--", "--no-deps", "--target", str(scratch / "pip")]]
    for client in filter(shutil.which, ("micromamba", "mamba", "conda")):
        create = ["create", "--yes", "--no-deps", "--override-channels", "--channel", "conda-forge"]
        commands.append([client, *create, "--prefix", str(scratch / client), f"spacy-model-{MODEL}=3.8"])
    for command in commands:
        try:
            done = subprocess.run(command, capture_output=True, timeout=300, stdin=subprocess.DEVNULL, check=False)
        except subprocess.TimeoutExpired:
            continue
        if done.returncode == 0 and (config := next(scratch.rglob(f"{PARSER}*{os.sep}config.cfg"), None)):
            return config.parent
    raise CofactError(
        f"Cannot download spaCy's {MODEL}, from spaCy or through a conda client on PATH. "
        f"Install it with `python -m spacy download {MODEL}`."
    )


@cache
def pipeline() -> Language:
    import spacy

    return spacy.load(fetch_parser())


def parse(texts: Sequence[str], store: Store) -> list[Doc]:
    """The texts' parses, from the store where it has them."""
    from spacy.tokens import DocBin

    nlp = pipeline()
    keys = {text: digest("parse", PARSER, text) for text in texts}
    stored = store.get_bytes(list(keys.values()))
    new = [text for text, key in keys.items() if key not in stored]
    parsed = zip(new, nlp.pipe(new, batch_size=16), strict=True)
    if fresh := {keys[text]: DocBin(docs=[doc]).to_bytes() for text, doc in parsed}:
        store.put_bytes(fresh)
    stored |= fresh
    docs = {text: next(iter(DocBin().from_bytes(stored[key]).get_docs(nlp.vocab))) for text, key in keys.items()}
    return [docs[text] for text in texts]
