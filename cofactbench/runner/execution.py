"""Carrying a plan out. A row or a metric that fails is named, and the others finish."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

from cofactbench.errors import CofactError, describe
from cofactbench.garbage import without_cycles
from cofactbench.metrics import Metric
from cofactbench.records import Sample, Summary
from cofactbench.results import Results
from cofactbench.runner.identity import metric_identity
from cofactbench.runner.plan import Plan, seed_of
from cofactbench.runner.rows import GivenRow, Row, SystemRow
from cofactbench.runner.scoring import fill_scores, metric_name, sample_key
from cofactbench.store import Store, digest
from cofactbench.team import team
from cofactbench_reports import MetricInfo, SystemInfo

_AT_ONCE = 4096
_LIBRARIES = ("cofactbench", "torch", "transformers", "spacy", "rouge-score", "datasets", "evaluate", "numpy", "scipy")

logger = logging.getLogger(__name__)


class IncompleteRunError(CofactError):
    """Some rows or columns failed. `results` has the others, which are stored."""

    def __init__(self, failures: list[str], results: Results | None) -> None:
        super().__init__("\n".join(failures))
        self.failures, self.results = failures, results


@dataclass
class _Done:
    """A row with its summaries."""

    row: Row
    samples: list[Sample]
    flags: list[tuple[str, ...]]
    record: dict[str, Any]


def execute(plan: Plan, command: str | None) -> Results:
    """Summarize and score, and note the run of a `command` in the store. Any failure is raised at the end."""
    plan.prepare()
    store, failures = plan.context.store, list[str]()

    @contextmanager
    def attempt(what: str, later: Iterable[Metric[Any]] = ()) -> Iterator[None]:
        try:
            with team().together():
                yield
        except Exception as error:
            logger.debug("%s failed", what, exc_info=True)
            logger.warning("%s failed; going on with the rest.", what)
            failures.append(f"{what} failed: {describe(error)}")
        finally:
            plan.context.release(keep={model for metric in later for model in metric.models().values()})

    rows, metrics = [], []
    for row in plan.rows:
        with attempt(f"The system {row.name!r} on {row.dataset}"):
            rows.append(_summarize(row, plan))
    for place, (name, metric) in enumerate(plan.metrics.items() if rows else ()):
        with attempt(f"The metric {name!r}", list(plan.metrics.values())[place + 1 :]):
            samples = [sample for done in rows for sample in done.samples]
            fill_scores(metric, samples, [key for done in rows for key in done.record["samples"]], plan.context)
            key, signature = metric_identity(metric, plan.context)
            for done in rows:
                done.record["scores"][name] = _column(done, key, store)
            heading = metric.title if ":" not in name else f"{name} (mean per summary)"
            info = MetricInfo(name, heading, metric.higher_is_better, metric.percent, metric.factuality, metric.label)
            metrics.append({"info": asdict(info), "key": key, "signature": signature})

    results = None
    if metrics:
        record = {
            "caption": plan.caption,
            "notes": [*dict.fromkeys(plan.notes), *_row_notes([done.row for done in rows]), *failures],
            "avg": list(plan.avg),
            "baseline": plan.baseline if any(done.row.name == plan.baseline for done in rows) else None,
            "versions": _versions(),
            "scoring": plan.scoring,
            "metrics": metrics,
            "systems": [asdict(info) for info in _system_infos([done.row for done in rows], plan)],
            "rows": [done.record for done in rows],
        }
        names, datasets = (",".join(dict.fromkeys(d.record[key] for d in rows)) for key in ("system", "dataset"))
        title = f"{command} {names} on {datasets}"
        record = _as_shard(record, plan)
        results = Results(record, store.folder, team().decide(lambda: store.add_run(title, record) if command else 0))
    if failures or results is None:
        raise IncompleteRunError(failures or ["No metric applies to these examples."], results)
    return results


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def _as_shard(record: dict[str, Any], plan: Plan) -> dict[str, Any]:
    """What `merge` needs of a shard: its number, and a key that only the same command's other shards have."""
    if plan.shard is None:
        return record
    whole = [[(e.id, digest(e.document, e.reference)) for e in row.examples] for row in plan.rows]
    given = [row.texts for row in plan.rows if isinstance(row, GivenRow)]
    rows = [(row["dataset"], row["system"], row["seed"]) for row in record["rows"]]
    key = digest(whole, given, rows, [row.identity[0] for row in plan.system_rows], record["metrics"], record["avg"])
    shard = {"number": plan.shard[0], "count": plan.shard[1], "of": key, "caption": plan.caption}
    return record | {"shard": shard, "caption": "Shard {} of {} only. ".format(*plan.shard) + plan.caption}


def _summarize(row: Row, plan: Plan) -> _Done:
    store, examples = plan.context.store, plan.own(row.examples)
    if isinstance(row, GivenRow):
        summaries = [Summary(text) for text in plan.own(row.texts)]
        summary_keys = _keep(store, "given", [(summary.text, (), {}) for summary in summaries])
    else:
        summaries, summary_keys = row.summaries(examples), row.keys(examples)
    pairs = zip(examples, summaries, strict=True)
    samples = [Sample(e.id, e.document, summary.text, e.reference, e.other_references) for e, summary in pairs]
    record: dict[str, Any] = {
        "dataset": row.dataset,
        "system": row.name,
        "seed": seed_of(row),
        "settings": row.system.settings.model_dump(mode="json") if isinstance(row, SystemRow) else {},
        "ids": [sample.id for sample in samples],
        "examples": _keep(store, "example", [(sample.document, sample.references) for sample in samples]),
        "summaries": summary_keys,
        "samples": [sample_key(sample) for sample in samples],
        "scores": {},
    }
    return _Done(row, samples, [summary.flags for summary in summaries], record)


def _keep(store: Store, kind: str, values: list[Any]) -> list[str]:
    """Store values under their own hash."""
    keys = [digest(kind, value) for value in values]
    missing = store.missing(keys)
    new = [(key, value) for key, value in zip(keys, values, strict=True) if key in missing]
    for start in range(0, len(new), _AT_ONCE):
        store.put(dict(new[start : start + _AT_ONCE]))
    return keys


@without_cycles()
def _column(done: _Done, metric_key: str, store: Store) -> dict[str, list[Any]]:
    """A row's values and flags, without the evidence, so that a table never has to read that."""
    keys, values, flags = [metric_key + key for key in done.record["samples"]], [], []
    for start in range(0, len(keys), _AT_ONCE):
        stored = store.get(keys[start : start + _AT_ONCE])
        for place, key in enumerate(keys[start : start + _AT_ONCE], start):
            values.append(stored[key][0])
            flags.append(",".join((*done.flags[place], *stored[key][2])))
    return {"values": values, "flags": flags}


def _row_notes(rows: list[Row]) -> list[str]:
    """Each note once, behind the names of its systems. A file's notes name their row themselves."""
    said: dict[str, dict[str, None]] = {}
    for row in rows:
        for note in row.notes():
            said.setdefault(note, {}).update({row.title or row.name: None} if isinstance(row, SystemRow) else {})
    return [f"{', '.join(names)}: {note}" if names else note for note, names in said.items()]


def _system_infos(rows: list[Row], plan: Plan) -> Iterator[SystemInfo]:
    for name, row in {row.name: row for row in rows}.items():
        if isinstance(row, GivenRow):
            yield SystemInfo(name, row.title)
        else:
            own = [r for r in rows if r.name == name and isinstance(r, SystemRow)]
            signatures = {r.dataset: _over_seeds([s.identity[1] for s in own if s.dataset == r.dataset]) for r in own}
            seen = [
                key for key, metric in plan.metrics.items() if metric.needs_reference and row.system.needs_reference
            ]
            consulted = map(metric_name, row.system.consulted())
            yield SystemInfo(name, row.title, row.system.label, (*consulted, *seen), signatures)


def _over_seeds(signatures: list[str]) -> str:
    """One signature, with every value of each field that differs: `seed:0,1`."""
    fields = zip(*(signature.split("|") for signature in signatures), strict=True)
    return "|".join(
        ",".join([first, *(field.partition(":")[2] for field in rest if field != first)]) for first, *rest in fields
    )
