"""Carrying a study out. A system or metric that fails leaves its cells empty, and the rest is made."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from cofactbench.api import File, Names
from cofactbench.data.paths import expanded, stem_of
from cofactbench.errors import CofactError
from cofactbench.options import parse_options, split_names
from cofactbench.rating import ratings_of, read_ratings
from cofactbench.results import Results
from cofactbench.runner.execution import IncompleteRunError, execute
from cofactbench.runner.plan import Plan, opened, seed_of
from cofactbench.runner.preview import preview_parts
from cofactbench.studies.planning import StudyPlanner
from cofactbench.studies.reading import StudyFile, read_study
from cofactbench.study_folder import StudyFolder
from cofactbench.study_results import StudyResults, chosen, file_names
from cofactbench.team import team
from cofactbench.views import View
from cofactbench_reports import MetricInfo, SystemInfo

logger = logging.getLogger(__name__)


class IncompleteStudyError(CofactError):
    """Some rows, columns or figures failed. `results` has the rest, which is stored and written."""

    def __init__(self, failures: Sequence[str], results: StudyResults) -> None:
        super().__init__("\n".join(failures))
        self.results = results


@dataclass
class StudyPlan:
    file: StudyFile
    plans: dict[str, Plan]
    views: dict[str, View]
    ratings: pd.DataFrame | None
    skipped: Sequence[str]

    def preview(self) -> pd.DataFrame:
        """As a run's, with the part that first needs each piece of work, and each metric's added up over them."""
        work = preview_parts(self.plans)
        scoring = work[work["stage"] == "score"].groupby(["stage", "what"], sort=False, as_index=False)
        totals = scoring[["stored", "to do"]].agg(_total).assign(part="")
        return pd.concat([work[work["stage"] != "score"], totals], ignore_index=True)

    def prepare(self) -> None:
        for plan in self.plans.values():
            plan.prepare()

    @property
    def sharded(self) -> bool:
        return any(plan.shard for plan in self.plans.values())

    def run(self, output: File | None = None) -> StudyResults:
        """Run every plan, note the study in the store, and write its folder. A shard only fills its store."""
        if output and team().leads:
            StudyFolder(expanded(output)).check(file_names(self.views))
        self.prepare()
        runs = {}
        for number, (name, plan) in enumerate(self.plans.items(), 1):
            logger.info("Running %s (%d of %d)", name, number, len(self.plans))
            runs[name] = _with_gaps(plan)
        results = StudyResults(self.file.study.title, self.views, runs, stem_of(Path(self.file.name)), self.skipped)
        if self.sharded:
            logger.info("When all shards are done, run `cofactbench merge`, and then this study without --shard.")
        else:
            results = replace(results, views={name: self._rated(v, runs[v.run]) for name, v in self.views.items()})
            title = f"study {results.name}: {','.join(self.views)}"
            team().decide(lambda: plan.context.store.add_run(title, results.record))
            if output and team().leads:
                logger.info("Wrote %s", results.write(output))
            _ = results.tables
        failures = [failure for run in runs.values() for failure in run.record["failures"]]
        failures += [f"{name} could not be made: {cause}" for name, cause in results.problems.items()]
        if failures:
            raise IncompleteStudyError(list(dict.fromkeys(failures)), results)
        return results

    def _rated(self, view: View, run: Results) -> View:
        if view.kind != "pairwise" or self.ratings is None:
            return view
        return view.model_copy(update={"ratings": ratings_of(self.ratings, view, run)})


@contextmanager
def planned_study(
    name: File, only: Names = (), system: Names = (), ratings: Sequence[File] = (), allow: Names = (), **flags: Any
) -> Iterator[StudyPlan]:
    file = read_study(Path(name))
    flags = {"dtype": file.study.dtype} | {key: value for key, value in flags.items() if value is not None}
    options, picked = parse_options(**flags), chosen(only, file.parts)
    _require_plugins(file, options.plugin)
    with opened(options) as context:
        planner = StudyPlanner(file, context, flags, split_names(system), split_names(allow))
        for part in picked:
            planner.add(part)
        if not planner.views:
            raise CofactError("With these metrics there is nothing to make.")
        for variant in planner.unused_variants():
            logger.warning("The variant %r is in no table's systems, and is not run.", variant)
        paths = [ratings] if isinstance(ratings, str | Path) else ratings or [file.path(p) for p in file.study.ratings]
        pairwise = [view for view in planner.views.values() if view.kind == "pairwise"]
        answers = read_ratings(paths, pairwise[0].baseline, options.reading) if paths and pairwise else None
        if answers is not None:
            _require_rated_rows(answers, pairwise, planner.plans)
        yield StudyPlan(
            file, planner.plans, planner.views, answers, [part for part in file.parts if part not in picked]
        )


def study(name: File = "paper", output: File | None = None, **flags: Any) -> StudyResults:
    """Run a study: a TOML file, or `paper`. Its tables, figures, document and report go to the folder `output`.

    Keywords are `run`'s flags, and `only`, `system`, `ratings` and `allow`.
    """
    with planned_study(name, **flags) as plan:
        return plan.run(output)


def _total(counts: Iterable[str]) -> str:
    return f"{sum(int(count.replace(',', '')) for count in counts):,}"


def _require_plugins(file: StudyFile, given: Sequence[Path]) -> None:
    """A study never loads a plugin. It may say which it needs."""
    with file.at("plugins"):
        for plugin in file.study.plugins:
            if Path(plugin).name not in (path.name for path in given):
                raise CofactError(f"{plugin} is code. If you trust it, add --plugin {file.path(plugin)}.")


def _require_rated_rows(ratings: pd.DataFrame, views: Sequence[View], plans: dict[str, Plan]) -> None:
    shown = {(row.name, view.baseline) for view in views for row in plans[view.run].rows}
    for system, baseline in ratings[["system", "baseline"]].drop_duplicates().itertuples(index=False):
        if (system, baseline) not in shown:
            raise CofactError(f"The ratings compare {system} with {baseline}, and no pairwise table of the study does.")


def _with_gaps(plan: Plan) -> Results:
    """The plan's results, in which a row or metric that failed keeps its place."""
    results: Results | None
    try:
        results, failures = execute(plan, None), []
    except IncompleteRunError as error:
        results, failures = error.results, error.failures
    empty = {"caption": plan.caption, "notes": failures, "avg": list(plan.avg), "baseline": None}
    record: dict[str, Any] = dict(results.record) if results else empty | {"rows": [], "metrics": [], "systems": []}
    rows = {(row["dataset"], row["system"], row["seed"]): row for row in record["rows"]}
    metrics = {metric["info"]["name"]: metric for metric in record["metrics"]}
    systems = {row.name: asdict(SystemInfo(row.name, row.title)) for row in plan.rows}
    record["rows"] = [
        rows.get((row.dataset, row.name, seed_of(row)))
        or {"dataset": row.dataset, "system": row.name, "seed": seed_of(row), "ids": [], "scores": {}}
        for row in plan.rows
    ]
    record["metrics"] = [
        metrics.get(name) or {"info": asdict(MetricInfo(name, m.title, factuality=m.factuality)), "signature": ""}
        for name, m in plan.metrics.items()
    ]
    record["systems"] = list((systems | {system["name"]: system for system in record["systems"]}).values())
    return Results(record | {"failures": failures}, plan.context.store.folder, 0)
