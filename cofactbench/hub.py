"""Finding checkpoints, on disk first, without loading torch or transformers."""

import hashlib
import json
import logging
import re
from fnmatch import fnmatch
from functools import cache, partial
from pathlib import Path
from typing import Any

from cofactbench.data.paths import expanded
from cofactbench.errors import CofactError, first_line
from cofactbench.store import Store, digest, stamp

_SMALL_FILES = ("*.json", "*.txt", "*.model", "*.spm")
_TOKENIZER = ("tokenizer.json", "vocab*", "*.model", "*.spm")
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # in order of preference

logger = logging.getLogger(__name__)


def local_folder(name: str) -> Path | None:
    """The checkpoint's folder, if it is whole on this machine. Never waits for the network."""
    folder = expanded(name)
    if not folder.is_dir():
        from huggingface_hub import try_to_load_from_cache

        try:
            config = try_to_load_from_cache(name, "config.json")
        except ValueError:  # not a Hub name
            return None
        if not isinstance(config, str):
            return None
        folder = Path(config).parent
        # Other programs fill the same cache, and may have taken only the configuration or the tokenizer.
        if not _has_weights(folder) or not _has(folder, _TOKENIZER):
            return None
    return folder


def short_name(name: str) -> str:
    """A checkpoint as tables name it: a folder goes by its last part, so that no path reaches a paper."""
    folder = expanded(name)
    return folder.resolve().name if folder.is_dir() else name


@cache
def remote_files(name: str, flag: str) -> tuple[str, dict[str, int]]:
    """The Hub's revision of a checkpoint, and the size of each file that loading it needs."""
    from huggingface_hub import model_info

    try:
        info = model_info(name, files_metadata=True, timeout=30)
    except Exception as error:
        raise _unavailable(name, flag, error) from error
    sizes = {file.rfilename: file.size or 0 for file in info.siblings or [] if "/" not in file.rfilename}
    weights = next((pattern for pattern in _WEIGHTS if any(fnmatch(file, pattern) for file in sizes)), None)
    if weights is None:
        raise CofactError(f"The model {name!r} has no PyTorch weights. Choose another with {flag}.")
    wanted = (*_SMALL_FILES, weights)
    return info.sha or "", {file: size for file, size in sizes.items() if any(fnmatch(file, p) for p in wanted)}


def fetch(name: str, flag: str = "its setting") -> Path:
    """The checkpoint's folder, downloaded if need be. `flag` tells the user how to choose another."""
    folder = local_folder(name)
    if folder is None:
        # The weights come last, so that `local_folder` never takes a broken download for a whole one.
        files = sorted(remote_files(name, flag)[1], key=lambda file: file.endswith((".safetensors", ".bin")))
        logger.info("Downloading %s", name)
        folder = _download(name, flag, files)[0].parent
    if not (folder / "config.json").is_file() or not _has_weights(folder):
        raise CofactError(f"{name} is not a transformers checkpoint with its weights. Choose another with {flag}.")
    if not _has(folder, _TOKENIZER):  # transformers would build a blank one, and every text would be unknown words
        raise CofactError(f"{name} has no tokenizer. Save it there too, or choose another model with {flag}.")
    return folder


def revision(name: str, flag: str, store: Store) -> str:
    """What identifies the weights: a Hub commit, or the hash of a folder's files. Downloads nothing."""
    if expanded(name).is_dir():
        return folder_hash(fetch(name, flag), store)
    folder = local_folder(name)
    return folder.name if folder else remote_files(name, flag)[0]


def configuration(name: str, flag: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """A checkpoint's config and generation config. Downloads no weights."""
    names = ("config.json", "generation_config.json")
    if local_folder(name):
        files = [fetch(name, flag) / file for file in names]
    else:
        files = _download(name, flag, [file for file in names if file in remote_files(name, flag)[1]])
    try:
        found = [json.loads(file.read_bytes()) for file in files if file.is_file()]
        return found[0], found[-1]  # older checkpoints keep their search settings in the config
    except (ValueError, IndexError) as error:
        raise CofactError(f"{name} has no readable config.json. Choose another model with {flag}.") from error


def weights_hash(folder: Path, store: Store) -> str:
    """A hash of the weights alone, which is the same for a Hub checkpoint and any copy of it."""
    return folder_hash(folder, store, tuple(pattern for pattern in _WEIGHTS if _has(folder, (pattern,)))[:1])


def folder_hash(folder: Path, store: Store, patterns: tuple[str, ...] = (*_SMALL_FILES, *_WEIGHTS)) -> str:
    """A hash of the files that loading reads. Each is hashed again only when it has changed."""
    files = [file for file in folder.iterdir() if file.is_file() and any(fnmatch(file.name, p) for p in patterns)]
    return digest({file.name: store.remembered(digest("file", stamp(file)), partial(_sha256, file)) for file in files})


def _sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _download(name: str, flag: str, files: list[str]) -> list[Path]:
    from huggingface_hub import hf_hub_download

    try:
        return [Path(hf_hub_download(name, file)) for file in files]
    except Exception as error:
        raise _unavailable(name, flag, error) from error


def _has(folder: Path, patterns: tuple[str, ...]) -> bool:
    return any(any(folder.glob(pattern)) for pattern in patterns)


def _has_weights(folder: Path) -> bool:
    """One file of weights, or as many as their names say, as in `model-00001-of-00003.safetensors`."""
    files = next(filter(None, (list(folder.glob(pattern)) for pattern in _WEIGHTS)), [])
    return any(len(files) >= int((re.findall(r"-of-(\d+)", file.name) or [1])[0]) for file in files)


def _unavailable(name: str, flag: str, error: Exception) -> CofactError:
    return CofactError(
        f"The model {name!r} is neither a folder nor to be had from the Hugging Face Hub ({first_line(error)}). "
        f"Choose another with {flag}."
    )
