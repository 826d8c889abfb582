"""Job arrays: each job takes a shard of the examples into its own store, and `merge` joins the stores."""

import logging
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from cofactbench.data import write_atomic
from cofactbench.data.paths import expanded
from cofactbench.errors import CofactError
from cofactbench.runner.parts import MANIFEST
from cofactbench.store import DTYPE_FILE, Store, digest

_SHARDS = "shard-*-of-*"
_PER_EXAMPLE = ("ids", "examples", "summaries", "samples")

logger = logging.getLogger(__name__)


class _Run(NamedTuple):
    finished: str
    title: str
    record: dict[str, Any]


class ShardStore(Store):
    """A job's own store. It copies what it lacks from the store that it lies in, to which it never writes."""

    def __init__(self, parent: Path, shard: tuple[int, int]) -> None:
        super().__init__(parent / "shard-{}-of-{}".format(*shard), parent)

    def missing(self, keys: Sequence[str]) -> set[str]:
        missing = super().missing(keys)
        if not missing or not Store.lies_in(self.folder.parent):
            return missing
        with closing(Store(self.folder.parent)) as parent:
            found = parent.get_bytes(list(missing))
        if found:
            self.put_bytes(found)
        return missing - found.keys()


def merge(*stores: str | PathLike[str], store: str | PathLike[str] = "cofactbench-store") -> list[int]:
    """Copy `stores`, and the shards in them or in `store`, into `store`. Returns the numbers of the runs it gains.

    The shards of one command become one run. Nothing is removed, so merging again is harmless.
    """
    target = expanded(store)
    sources = _sources([expanded(each) for each in stores], target)
    with closing(Store(target)) as joined:
        found = []
        for folder in sources:
            with closing(Store.existing(folder)) as source:
                runs = source.runs()  # before the entries, so that a run never lacks them
                records = source.get([key for *_, key in runs])
            joined.absorb(folder)
            _copy_shared(folder.parent if folder.match(_SHARDS) else folder, target)
            found += [_Run(finished, title, records[key]) for _, finished, title, key in runs]
        whole, waiting = _whole_runs(found)
        noted = {key: finished for _, finished, _, key in joined.runs()}
        new = [run for run in whole if run.finished > noted.get(digest("run", run.record), "")]
        numbers = [joined.add_run(run.title, run.record, run.finished) for run in new]
    logger.info("Merged %d stores into %s, which gains %d runs.", len(sources), target, len(numbers))
    if waiting:
        raise CofactError(" ".join([*waiting, "The rest is merged. Run those shards, and merge again."]))
    return numbers


def _sources(named: Sequence[Path], target: Path) -> list[Path]:
    sources = []
    for folder in (*named, target):
        found = [each for each in (folder, *sorted(folder.glob(_SHARDS))) if Store.lies_in(each)]
        if not found and folder in named:
            raise CofactError(f"There is no store in {folder}.")
        sources += [each.resolve() for each in found if each.resolve() != target.resolve()]
    if not sources:
        raise CofactError(f"{target} has no shards. Name the stores to merge, or their target with --store.")
    return list(dict.fromkeys(sources))


def _copy_shared(source: Path, target: Path) -> None:
    """The trained parts, and the answer to `--dtype auto`, where `target` lacks them."""
    if (source / DTYPE_FILE).is_file() and not (target / DTYPE_FILE).exists():
        write_atomic(target / DTYPE_FILE, (source / DTYPE_FILE).read_bytes())
    for manifest in source.glob(f"parts/*/{MANIFEST}"):
        folder = target / "parts" / manifest.parent.name
        if not (folder / MANIFEST).is_file():  # a folder with its manifest is whole, so that comes last
            shutil.copytree(manifest.parent, folder, ignore=shutil.ignore_patterns(MANIFEST), dirs_exist_ok=True)
            Path(shutil.copy(manifest, folder / "manifest.partial")).replace(folder / MANIFEST)


def _whole_runs(runs: Sequence[_Run]) -> tuple[list[_Run], list[str]]:
    """The runs, oldest first, with each full set of shards joined; and what any later sets lack."""
    whole = [run for run in runs if "shard" not in run.record]
    sets: dict[tuple[str, int], dict[int, _Run]] = defaultdict(dict)
    for run in sorted(runs, key=lambda run: run.finished):
        if shard := run.record.get("shard"):
            sets[shard["of"], shard["count"]][shard["number"]] = run
    lacking, latest_full = [], ""
    for (_, count), shards in sets.items():
        last = max(shards.values(), key=lambda run: run.finished)
        if len(shards) == count:
            whole.append(last._replace(record=_joined([shards[number].record for number in sorted(shards)])))
            latest_full = max(latest_full, last.finished)
        else:
            absent = ", ".join(str(number) for number in range(1, count + 1) if number not in shards)
            lacking.append((last, f"`{last.title}` lacks shard {absent} of {count}, with the same settings and dtype."))
    for last, message in lacking:
        if last.finished < latest_full:
            logger.warning("An earlier %s", message)
    waiting = [message for last, message in lacking if last.finished >= latest_full]
    return sorted(whole, key=lambda run: run.finished), list(dict.fromkeys(waiting))


def _joined(shards: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    def interleaved(lists: Iterator[list[Any]]) -> list[Any]:
        pieces = list(lists)
        return [pieces[n % len(pieces)][n // len(pieces)] for n in range(sum(map(len, pieces)))]

    rows = []
    for parts in zip(*(shard["rows"] for shard in shards), strict=True):
        scores = {
            name: {kind: interleaved(part["scores"][name][kind] for part in parts) for kind in column}
            for name, column in parts[0]["scores"].items()
        }
        rows.append(
            parts[0] | {key: interleaved(part[key] for part in parts) for key in _PER_EXAMPLE} | {"scores": scores}
        )
    first = {key: value for key, value in shards[0].items() if key != "shard"}
    return first | {"rows": rows, "caption": shards[0]["shard"]["caption"]}
