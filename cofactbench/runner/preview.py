"""`--dry-run`: what is stored, and what would be downloaded, trained, decoded and scored."""

from collections.abc import Iterator, Mapping

import pandas as pd

from cofactbench import hub, parsing
from cofactbench.records import Sample
from cofactbench.runner.identity import metric_identity
from cofactbench.runner.plan import Plan
from cofactbench.runner.rows import GivenRow
from cofactbench.runner.scoring import sample_key


def preview(plan: Plan) -> pd.DataFrame:
    """One row per piece of work."""
    return preview_parts({"": plan}).drop(columns="part")


def preview_parts(plans: Mapping[str, Plan]) -> pd.DataFrame:
    """Work that several rows or plans share is listed once, under the first that needs it."""
    for plan in plans.values():
        plan.check()
    seen: set[str] = set()
    stages = (_downloads, _training, _decoding, _scoring)
    steps = [(*step, part) for stage in stages for part, plan in plans.items() for step in stage(plan, seen)]
    return pd.DataFrame(steps, columns=["stage", "what", "stored", "to do", "part"])


def _new(keys: list[str], seen: set[str]) -> list[str]:
    new = [key for key in dict.fromkeys(keys) if key not in seen]
    seen.update(new)
    return new


def _downloads(plan: Plan, seen: set[str]) -> Iterator[tuple[str, str, str, str]]:
    flags = plan.checkpoints()
    for name in _new(list(flags), seen):
        if hub.local_folder(name):
            yield "download", name, "yes", ""
        else:
            size = sum(hub.remote_files(name, flags[name])[1].values())
            yield "download", name, "no", f"{size / 1e6:,.0f} MB" if size else "size unknown"
    if plan.needs_parser and _new([parsing.PARSER], seen):
        yield "download", parsing.PARSER, *(("yes", "") if parsing.parser_present() else ("no", "13 MB"))


def _training(plan: Plan, seen: set[str]) -> Iterator[tuple[str, str, str, str]]:
    for row in plan.system_rows:
        for placed in row.parts:
            if _new([placed.key], seen):
                state = ("yes", "") if placed.ready else ("no", f"on {row.system.task.corpus.train_size:,} examples")
                yield "train", f"{placed.part.name} for {row.name} on {row.dataset}", *state


def _decoding(plan: Plan, seen: set[str]) -> Iterator[tuple[str, str, str, str]]:
    for row in plan.system_rows:
        if keys := _new(row.keys(plan.own(row.examples)), seen):
            missing = len(plan.context.store.missing(keys))
            yield "summarize", f"{row.name} on {row.dataset}", f"{len(keys) - missing:,}", f"{missing:,}"


def _scoring(plan: Plan, seen: set[str]) -> Iterator[tuple[str, str, str, str]]:
    store, keys = plan.context.store, []
    for row in plan.rows:
        examples = plan.own(row.examples)
        if isinstance(row, GivenRow):
            places, stored = plan.own(row.texts), {text: [text] for text in row.texts}
        else:
            stored = store.get(places := row.keys(examples))
        for e, place in zip(examples, places, strict=True):
            # A summary that is not made yet stands under its own key, for which the store has no score.
            text = stored[place][0] if place in stored else place
            keys.append(sample_key(Sample(e.id, e.document, text, e.reference, e.other_references)))
    for name, metric in plan.metrics.items():
        prefix, _ = metric_identity(metric, plan.context)
        if entries := _new([prefix + key for key in keys], seen):
            missing = len(store.missing(entries))
            yield "score", name, f"{len(entries) - missing:,}", f"{missing:,}"
