"""Carrying a plan out. A row or a metric that fails is named, and the others finish."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from cofactbench.errors import CofactError
from cofactbench.records import Sample, Summary
from cofactbench.registry import describe
from cofactbench.results import Results
from cofactbench.runner.identity import metric_identity
from cofactbench.runner.plan import Plan, seed_of
from cofactbench.runner.rows import GivenRow, Row, SystemRow
from cofactbench.runner.scoring import fill_scores, sample_key
from cofactbench.store import Store, digest
from cofactbench_reports import MetricInfo, SystemInfo

_READ_AT_ONCE = 4096

logger = logging.getLogger(__name__)


class IncompleteRunError(CofactError):
    """Some rows or columns failed. `results` has the others, which are stored."""

    def __init__(self, failures: list[str], results: Results | None) -> None:
        super().__init__("\n".join(failures))
        self.results = results


@dataclass
class _Done:
    """A row with its summaries."""

    row: Row
    samples: list[Sample]
    flags: list[tuple[str, ...]]
    record: dict[str, Any]


def execute(plan: Plan, command: str) -> Results:
    """Summarize, score and note the run in the store. Raises `IncompleteRunError` at the end if anything failed."""
    plan.prepare()
    store, failures = plan.context.store, list[str]()

    @contextmanager
    def attempt(what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            logger.debug("%s failed", what, exc_info=True)
            logger.warning("%s failed; going on with the rest.", what)
            failures.append(f"{what} failed: {describe(error)}")
        finally:
            plan.context.release()

    rows, metrics = [], []
    for row in plan.rows:
        with attempt(f"The system {row.name!r} on {row.dataset}"):
            rows.append(_summarize(row, store))
    for name, metric in plan.metrics.items() if rows else ():
        with attempt(f"The metric {name!r}"):
            samples = [sample for done in rows for sample in done.samples]
            fill_scores(metric, samples, [key for done in rows for key in done.record["samples"]], plan.context)
            key, signature = metric_identity(metric, plan.context)
            for done in rows:
                done.record["scores"][name] = _column(done, key, store)
            heading = metric.title if ":" not in name else ""
            info = MetricInfo(name, heading, metric.higher_is_better, metric.percent, metric.factuality, metric.label)
            metrics.append({"info": asdict(info), "key": key, "signature": signature})

    results = None
    if metrics:
        record = {
            "caption": plan.caption,
            "notes": list(
                dict.fromkeys([*plan.notes, *(note for done in rows for note in done.row.notes()), *failures])
            ),
            "avg": list(plan.avg),
            "baseline": plan.baseline if any(done.row.name == plan.baseline for done in rows) else None,
            "metrics": metrics,
            "systems": [asdict(info) for info in _system_infos([done.row for done in rows])],
            "rows": [done.record for done in rows],
        }
        names, datasets = (",".join(dict.fromkeys(d.record[key] for d in rows)) for key in ("system", "dataset"))
        title = f"{command} {names} on {datasets}"
        results = Results(record, store.folder, store.add_run(title, record))
    if failures or results is None:
        raise IncompleteRunError(failures or ["No metric applies to these examples."], results)
    return results


def _summarize(row: Row, store: Store) -> _Done:
    if isinstance(row, GivenRow):
        summaries = [Summary(text) for text in row.texts]
        summary_keys = _keep(store, "given", [(text, (), {}) for text in row.texts])
    else:
        summaries, summary_keys = row.summaries(row.examples), row.keys(row.examples)
    pairs = zip(row.examples, summaries, strict=True)
    samples = [Sample(e.id, e.document, summary.text, e.reference, e.other_references) for e, summary in pairs]
    record: dict[str, Any] = {
        "dataset": row.dataset,
        "system": row.name,
        "seed": seed_of(row),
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
    if missing := store.missing(keys):
        store.put({key: value for key, value in zip(keys, values, strict=True) if key in missing})
    return keys


def _column(done: _Done, metric_key: str, store: Store) -> dict[str, list[Any]]:
    """A row's values and flags, without the evidence, so that a table never has to read that."""
    keys, values, flags = [metric_key + key for key in done.record["samples"]], [], []
    for start in range(0, len(keys), _READ_AT_ONCE):
        stored = store.get(keys[start : start + _READ_AT_ONCE])
        for place, key in enumerate(keys[start : start + _READ_AT_ONCE], start):
            values.append(stored[key][0])
            flags.append(",".join((*done.flags[place], *stored[key][2])))
    return {"values": values, "flags": flags}


def _system_infos(rows: list[Row]) -> Iterator[SystemInfo]:
    for name, row in {row.name: row for row in rows}.items():
        if isinstance(row, GivenRow):
            yield SystemInfo(name)
        else:
            signatures = {r.dataset: r.identity[1] for r in rows if r.name == name and isinstance(r, SystemRow)}
            yield SystemInfo(name, row.title, row.system.label, tuple(row.system.consulted()), signatures)
