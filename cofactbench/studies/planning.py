"""A study's plans, one for each distinct run, all checked before any long work.

Later wins: the top of the file, the table, the command line, the variant.
"""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from cofactbench import registry
from cofactbench.backbone_system import BackboneSystem
from cofactbench.context import Context
from cofactbench.corpus import Corpus, corpora
from cofactbench.errors import CofactError, unknown
from cofactbench.options import Options, parse_options
from cofactbench.runner.plan import BASELINE, DEFAULT_METRICS, Plan, Planner
from cofactbench.runner.scoring import metric_class, metric_name
from cofactbench.settings import Settings
from cofactbench.studies.reading import StudyFile
from cofactbench.studies.rows import rows_of
from cofactbench.studies.schema import OTHERS, Part, Setup, for_dataset
from cofactbench.studies.showing import NoMetricError, view_of
from cofactbench.studies.variants import Cell, cells, routed, system_of
from cofactbench.views import LEAD, View

MAX_ROWS = 2000
_TOO_MANY = f"Over its tables, seeds and datasets the study has more than {MAX_ROWS:,} rows, which is the limit."
_OPTIONS = {"datasets": "dataset", "columns": "column"} | {
    name: name for name in ("data", "split", "train_limit", "backbone", "trained", "metrics", "models", "encoding")
}

logger = logging.getLogger(__name__)


@dataclass
class StudyPlanner:
    file: StudyFile
    context: Context
    flags: Mapping[str, Any]
    """Those of the command line."""
    systems: Sequence[str] = ()
    allowed: Sequence[str] = ()
    plans: dict[str, Plan] = field(default_factory=dict)
    """By the name of the first table that shows each."""
    views: dict[str, View] = field(default_factory=dict)
    _recipes: dict[str, str] = field(default_factory=dict)
    _corpora: dict[str, list[Corpus]] = field(default_factory=dict)
    _count: int = 0

    def add(self, name: str) -> None:
        """Plan a table or figure. One that runs what an earlier one runs shares its plan."""
        part, settings = self.file.parts[name], self._settings(name)
        with self.file.at(*self.file.place(name)):
            seed = {"seeds": (self._given.seed,)} if "seed" in self.flags else {}
            setup = self.file.study.model_copy(update=part.given(Setup.model_fields) | seed)
            rows, baseline = self._cells(part, setup.baseline)
            options = self._options(part, setup)
            self._count += len(rows) * len(setup.seeds) * max(len(options.dataset), 1)
            if self._count > MAX_ROWS:
                raise CofactError(_TOO_MANY)
            recipe = repr([rows, baseline, options, settings, setup.seeds, setup.avg, part.limit, part.first_dataset])
            run = self._recipes.get(recipe, name)
            plan = self.plans.get(run) or self._plan(part, setup, options, settings, rows, baseline)
            try:
                self.views[name] = view_of(part, run, plan, rows)
            except NoMetricError as error:
                if not self._given.metrics:
                    raise
                logger.warning("%s is left out. %s", name, error)
            else:
                self.plans[run], self._recipes[recipe] = plan, run
            absent = [metric for metric in ("rouge-l", *plan.avg) if metric not in plan.metrics]
            if absent and part.kind == "results" and (self._given.avg or setup.avg):
                logger.warning("%s will have no AVG, since its metrics lack %s.", name, ", ".join(absent))

    def unused_variants(self) -> list[str]:
        entries = ((*self._entries(p), p.baseline or self.file.study.baseline or "") for p in self.file.parts.values())
        listed = {entry.lower() for each in entries for entry in each}
        return [name for name in self.file.study.variants if name.lower() not in listed and not self.systems]

    @cached_property
    def _given(self) -> Options:
        return parse_options(**self.flags)

    def _entries(self, part: Part) -> Sequence[str]:
        return part.systems or self.systems or self.file.study.systems or list(self.file.study.variants)

    def _cells(self, part: Part, baseline: str | None) -> tuple[list[Cell], str | None]:
        """The rows, with the baseline first if it was not listed, and its name."""
        found: list[Cell] = []
        for entry in self._entries(part):
            found += cells(entry, self.file, from_file=bool(part.systems) or not self.systems)
            if len(found) > MAX_ROWS:
                raise CofactError(_TOO_MANY)
        if not found:
            raise CofactError('It has no rows. Add some, as in systems = ["cofactsum"].')
        if part.kind == "sweep":
            return found, None
        names = {cell.name.lower(): cell.name for cell in found}
        if baseline is None:
            baseline = BASELINE if BASELINE in names or any(map(_brings_backbone, found)) else found[0].name
        if baseline and baseline.lower() not in names:
            if baseline.lower() not in map(str.lower, [*registry.names("system"), *self.file.study.variants]):
                raise unknown("baseline", baseline, [*names.values(), BASELINE])
            found = cells(baseline, self.file) + found
        if part.kind == "extractiveness" and LEAD not in names:
            found += cells(LEAD, self.file)
        names = {cell.name.lower(): cell.name for cell in found}
        if baseline and baseline.lower() not in names:
            raise CofactError(f"The baseline must be one row, such as {found[0].name!r}, and {baseline!r} is a grid.")
        return found, names.get(baseline.lower())

    def _metrics(self, part: Part) -> list[str]:
        own = [*part.judges, *filter(None, [part.marks]), *[part.against] * (part.kind == "extractiveness")]
        listed = self._given.metrics or part.metrics or self.file.study.metrics or DEFAULT_METRICS
        return list(dict.fromkeys([*listed, *own]))

    def _options(self, part: Part, setup: Setup) -> Options:
        values = {_OPTIONS[key]: self.file.located(key, value) for key, value in setup.given(_OPTIONS).items()}
        values |= {key: value for key, value in self.flags.items() if key not in ("settings", "avg")}
        if values.get("metrics") or self._metrics(part) != list(DEFAULT_METRICS):
            values["metrics"] = self._metrics(part)
        return parse_options(**values)

    def _owners(self, parts: Sequence[Part], *settings: Mapping[str, Any]) -> dict[str, type[Settings]]:
        """Whose settings a key may be: also what the flags have replaced, and a metric that a full key names.

        A name that is wrong is reported where its table is planned.
        """
        study, owners = self.file.study, dict[str, type[Settings]]()
        entries = [BASELINE, study.baseline or ""]
        metrics = [key.partition(".")[0] for each in settings for key in each]
        metrics = [name for name in metrics if name in registry.names("metric")]
        for part in parts:
            entries += [*self._entries(part), *(part.systems or study.systems), part.baseline or ""]
            entries += [LEAD] * (part.kind == "extractiveness")
            metrics += [*self._metrics(part), *(part.metrics or study.metrics or DEFAULT_METRICS)]
        for entry in dict.fromkeys(entries):
            with suppress(CofactError):
                system = registry.canonical("system", system_of(entry, self.file))
                owners[system] = registry.find("system", system).settings_type
        for name in dict.fromkeys(metrics):
            with suppress(CofactError):
                owners[metric_name(name)] = metric_class(name).settings_type
        return owners

    @cached_property
    def _common_settings(self) -> list[dict[str, dict[str, Any]]]:
        """The file's and `--set`'s. They are checked against the whole study, whichever tables are made."""
        owners = self._owners(list(self.file.parts.values()), self.file.study.settings, self._given.settings)
        with self.file.at("settings"):
            own = routed(self.file.study.settings, owners)
        return [own, routed(self._given.settings, owners)]

    def _settings(self, name: str) -> dict[str, dict[str, Any]]:
        part = self.file.parts[name]
        with self.file.at(*self.file.place(name)):
            self._cells(part, "")  # a misspelt system comes before the settings that it would own
            for metric in self._metrics(part):
                metric_name(metric)
        top, given = self._common_settings
        with self.file.at(*self.file.place(name), "settings"):
            layers = [top, routed(part.settings, self._owners([part], part.settings)), given]
        settings: dict[str, dict[str, Any]] = {}
        for owner, values in (item for layer in layers for item in layer.items() if item[1]):
            settings.setdefault(owner, {}).update(values)
        return settings

    def _plan(
        self,
        part: Part,
        setup: Setup,
        options: Options,
        settings: dict[str, dict[str, Any]],
        rows: Sequence[Cell],
        baseline: str | None,
    ) -> Plan:
        found = self._corpora_of(part, options)
        planner = Planner(self.context, options, found, [])
        planner.settings = settings
        plan = planner.plan([row for corpus in found for row in rows_of(rows, planner, corpus, setup.seeds, self.file)])
        plan.avg = [metric_name(name) for name in self._given.avg or setup.avg] or plan.avg
        plan.baseline = baseline if len(rows) > 1 else None
        self._refuse_code(plan)
        plan.check()
        return plan

    def _corpora_of(self, part: Part, options: Options) -> list[Corpus]:
        """A table's own limit holds unless `--limit` is lower."""
        found = self._shared(options, None)
        known = {OTHERS, *(name.lower() for name in [*registry.names("dataset"), *(c.dataset.name for c in found)])}
        for name in {*part.limit, *self.file.study.limit} - known:
            raise unknown("dataset in the limit", name, known)
        names, preferred = [corpus.dataset.name.lower() for corpus in found], part.first_dataset
        if isinstance(preferred, str) and preferred not in known - {OTHERS}:
            raise unknown("dataset in first_dataset", preferred, known - {OTHERS})
        places = [names.index(preferred) if preferred in names else 0] if preferred else range(len(found))
        limited = []
        for place in places:
            own, top = (for_dataset(limits, names[place]) for limits in (part.limit, self.file.study.limit))
            limit = min(filter(None, [own, self._given.limit]), default=top)
            limited.append(self._shared(options, limit)[place])
        return limited

    def _shared(self, options: Options, limit: int | None) -> list[Corpus]:
        """Tables with the same data read it once."""
        options = options.model_copy(update={"metrics": (), "limit": None})
        if (key := repr(options)) not in self._corpora:
            self._corpora[key] = corpora(options, self.context.store)
        whole, options = self._corpora[key], options.model_copy(update={"limit": limit})
        return self._corpora.setdefault(repr(options), [replace(corpus, options=options) for corpus in whole])

    def _refuse_code(self, plan: Plan) -> None:
        """By what the metric would load, so that no setting or system brings a script in unnamed."""
        named = {*self._given.metrics, *map(str, self._given.settings.values())}
        modules = {name.partition(":")[2] for name in named if name.lower().startswith("evaluate:")}
        modules |= {name.removeprefix("evaluate:") for name in self.allowed}
        for metric in plan.all_metrics():
            if metric.name == "evaluate" and (module := metric.settings.module) not in modules:
                raise CofactError(f"evaluate:{module} runs code. If you trust it, add --allow evaluate:{module}.")


def _brings_backbone(cell: Cell) -> bool:
    cls: type = registry.find("system", cell.system) if cell.system else object
    return issubclass(cls, BackboneSystem) and cls.brings_backbone
