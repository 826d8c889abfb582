"""What `--data` names: a folder of splits, one file, or a dataset on the Hub."""

import re
from itertools import chain
from pathlib import Path
from typing import Any

from cofactbench.data.columns import Columns, listing
from cofactbench.data.examples import (
    ALIGNED,
    CORPUS_FIELDS,
    check_chosen_fields,
    corpus_records,
    references_file,
    to_examples,
)
from cofactbench.data.formats import SUFFIXES, batch_rows, dataset_batches, is_saved_dataset, split_name
from cofactbench.data.hub import hub_splits
from cofactbench.data.paths import expanded
from cofactbench.data.reader import DEFAULT_OPTIONS, ReadOptions, to_records
from cofactbench.errors import CofactError
from cofactbench.records import Example

HUB = "hub:"
_SPLIT_NAMES = (("train", "training"), ("validation", "val", "valid", "dev"), ("test", "testing"))
_SHARD = re.compile(r"(.*)-\d+-of-(\d+)(?:-[0-9a-f]+)?")


def load_split(path: str | Path, split: str, options: ReadOptions = DEFAULT_OPTIONS) -> list[Example]:
    """A split of a folder or of `hub:NAME[:CONFIG]`. One file serves as any split but `train`."""
    if str(path).startswith(HUB):
        return _hub_split(str(path), split, options)
    files = _files(Path(path), split)
    if files:
        return to_examples(chain.from_iterable(corpus_records(file, options) for file in files))
    if _is_one_split(expanded(path)):
        raise CofactError(
            f"{path} is one file, which is for evaluation only. "
            "To train, name a folder with train, validation and test files with --data."
        )
    raise CofactError(
        f"{path} has no {split!r} split. Looked for a file named {' or '.join(_names(split))}, "
        f"ending in one of {', '.join((*SUFFIXES, *ALIGNED))}."
    )


def has_split(path: str | Path, split: str) -> bool:
    """Whether `load_split` would find the split. A path that does not exist is an error."""
    if str(path).startswith(HUB):
        return _on_hub(str(path), split)[0] is not None
    return bool(_files(Path(path), split))


def split_files(path: str | Path, split: str) -> list[Path]:
    """Every file that holds some of the split, in the cache if it is from the Hub. None is read."""
    if str(path).startswith(HUB):
        found, splits = _on_hub(str(path), split)
        return [Path(file["filename"]) for file in splits[found].cache_files] if found else []
    files = []
    for each in _candidates(Path(path), split):
        files += sorted(each.iterdir()) if each.is_dir() else [each, *filter(None, [references_file(each)])]
    return files


def _names(split: str) -> tuple[str, ...]:
    usual = next((names for names in _SPLIT_NAMES if split.lower() in names), ())
    return tuple(dict.fromkeys((split.lower(), *usual)))


def _on_hub(source: str, split: str) -> tuple[str | None, dict[str, Any]]:
    """The dataset's own name for the split, and all its splits."""
    name, _, config = source.removeprefix(HUB).partition(":")
    splits = hub_splits(name, config or None)
    return next((each for each in (split, *_names(split)) if each in splits), None), splits


def _hub_split(source: str, split: str, options: ReadOptions) -> list[Example]:
    check_chosen_fields(options)
    found, splits = _on_hub(source, split)
    if found is None:
        raise CofactError(f"{source} has no {split!r} split. It has {listing(splits)}.")
    columns = Columns(CORPUS_FIELDS, ["document"], options.columns)
    return to_examples(to_records(f"{source} ({found})", batch_rows(dataset_batches(splits[found])), columns, options))


def _is_one_split(path: Path) -> bool:
    return not path.is_dir() or is_saved_dataset(path)


def _candidates(path: Path, split: str) -> list[Path]:
    path = expanded(path)
    try:
        if not path.exists():
            raise CofactError(f"{path}: there is no such file or folder. A dataset on the Hub is written hub:NAME.")
        if _is_one_split(path):
            return [] if "train" in _names(split) else [path]
        # A dataset's repository keeps its files in `data`.
        return _in_folder(path, split) or ((path / "data").is_dir() and _in_folder(path / "data", split)) or []
    except OSError as error:
        raise CofactError(f"{path}: it cannot be read ({error.strerror}).") from error


def _files(path: Path, split: str) -> list[Path]:
    """The split's file, or its shards in order, or nothing."""
    found = _candidates(path, split)
    if _is_one_split(expanded(path)):
        return found
    shards = [_SHARD.fullmatch(split_name(file)[0]) for file in found]
    if len(found) > 1 and (not all(shards) or len({split_name(file)[1] for file in found}) > 1):
        raise CofactError(f"{path} has several {split!r} splits: {listing(file.name for file in found)}. Keep one.")
    if shards and shards[0] and int(shards[0][2]) != len(found):
        raise CofactError(f"{path} has {len(found)} files of the {split!r} split, which has {int(shards[0][2])}.")
    return found


def _in_folder(folder: Path, split: str) -> list[Path]:
    """The files named as the split (`test.csv`), or else ending with its name (`xsum_test.csv`)."""
    stems = {}
    for file in sorted(folder.iterdir()):
        stem, suffix = split_name(file)
        readable = is_saved_dataset(file) if file.is_dir() else suffix in SUFFIXES or file.suffix.lower() in ALIGNED
        if readable and not file.name.startswith((".", "~$")):  # macOS and Excel leave such files
            stems[file] = (shard[1] if (shard := _SHARD.fullmatch(stem)) else stem).lower()
    names = _names(split)
    exact = [file for file, stem in stems.items() if stem in names]
    return exact or [file for file, stem in stems.items() if re.split(r"[-_. ]", stem)[-1] in names]
