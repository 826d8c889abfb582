"""A run's rows and columns, worked out and checked before any long work."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic_core import to_jsonable_python

from cofactbench import hub, parsing, registry
from cofactbench.backbone_system import BackboneSystem, SearchSettings
from cofactbench.context import Context
from cofactbench.corpus import Corpus
from cofactbench.data.paths import expanded
from cofactbench.errors import CofactError
from cofactbench.metrics import Metric
from cofactbench.options import Options
from cofactbench.overrides import route, setting_fields
from cofactbench.runner.identity import model_flag
from cofactbench.runner.rows import Row, SystemRow, given_rows, system_row
from cofactbench.runner.scoring import build_metric, metric_class, metric_name
from cofactbench.shards import ShardStore
from cofactbench.store import Store
from cofactbench.systems import System
from cofactbench.task import Task

T = TypeVar("T")

BASELINE = "backbone"
PAPER_FACTUALITY = ("qafacteval", "qags", "factcc", "ft-c", "ft-o")
DEFAULT_METRICS = ("rouge-l", *PAPER_FACTUALITY)


@contextmanager
def opened(options: Options) -> Iterator[Context]:
    """The context of one command, with its plugins loaded."""
    for file in options.plugin:
        registry.load_plugin(file)
    folder = expanded(options.store)
    with closing(ShardStore(folder, options.shard) if options.shard else Store(folder)) as store:
        context = Context(store, options.device, options.dtype, options.batch_size)
        if options.device not in ("auto", "cpu"):
            _ = context.device  # a missing GPU is an error now
        yield context


@dataclass
class Plan:
    context: Context
    rows: list[Row]
    metrics: dict[str, Metric[Any]]
    avg: Sequence[str] = ()
    baseline: str | None = None
    caption: str = ""
    notes: list[str] = field(default_factory=list)
    shard: tuple[int, int] | None = None
    scoring: Mapping[str, Any] = field(default_factory=dict)
    """`--models`, `--dtype` and each metric's `--set`, so that scores can later be added in the same way."""

    def own(self, items: Sequence[T]) -> Sequence[T]:
        """This shard's part of a row's examples."""
        return items[self.shard[0] - 1 :: self.shard[1]] if self.shard else items

    @property
    def system_rows(self) -> list[SystemRow]:
        return [row for row in self.rows if isinstance(row, SystemRow)]

    def all_metrics(self) -> list[Metric[Any]]:
        """The columns, and the metrics that systems consult."""
        consulted = [row.system.task.metric(name) for row in self.system_rows for name in row.system.consulted()]
        return [*self.metrics.values(), *consulted]

    def checkpoints(self) -> dict[str, str]:
        """Every model that the run may load, with the flag that chooses another."""
        owners: list[System[Any] | Metric[Any]] = [*(row.system for row in self.system_rows), *self.all_metrics()]
        return {name: model_flag(owner.name, key) for owner in owners for key, name in owner.models().items()}

    @property
    def needs_parser(self) -> bool:
        return any(m.needs_parser for m in self.all_metrics()) or any(r.system.needs_parser for r in self.system_rows)

    def check(self) -> None:
        """Find every fault that needs no download."""
        for (_, name, _), count in Counter((row.dataset, row.name, seed_of(row)) for row in self.rows).items():
            if count > 1:
                raise CofactError(f"Two rows are named {name!r}. Name a file's row with NAME=FILE.")
        if self.shard and (fewest := min(len(row.examples) for row in self.rows)) < self.shard[1]:
            raise CofactError(f"--shard asks for {self.shard[1]} parts of only {fewest} examples.")
        for name, flag in self.checkpoints().items():
            self.context.revision(name, flag)
        for row in self.system_rows:
            for placed in row.parts if row.system.task.corpus.options.trained else ():
                placed.check(row.changed)
            _ = row.identity  # reads the training split, where there are parts and the store does not know it

    def prepare(self) -> None:
        """Check the plan, and fetch all that it needs."""
        self.check()
        for row in self.system_rows:
            if not all(placed.ready for placed in row.parts):
                _ = row.system.task.train  # now, since its files may change during hours of other work
        for name, flag in self.checkpoints().items():
            hub.fetch(name, flag)
        if self.needs_parser:
            parsing.fetch_parser()
        for metric in self.all_metrics():
            metric.prepare(self.context)


def seed_of(row: Row) -> int | None:
    return row.system.task.seed if isinstance(row, SystemRow) else None


class Planner:
    """Builds rows and metrics under one command's options. `--set` is checked against everything that it may reach."""

    def __init__(
        self,
        context: Context,
        options: Options,
        corpora: Sequence[Corpus],
        systems: Sequence[str] = (),
        metrics: Sequence[str] | None = None,
    ) -> None:
        self.context, self.options, self.corpora = context, options, corpora
        self.systems = list(dict.fromkeys(registry.canonical("system", name) for name in systems))
        chosen = (options.metrics or DEFAULT_METRICS) if metrics is None else metrics
        self.metric_names = list(dict.fromkeys(map(metric_name, chosen)))
        self.models = options.models or self._default_models()
        owners = {name: registry.find("system", name).settings_type for name in self.systems}
        if both := owners.keys() & self.metric_names:
            raise CofactError(f"{both.pop()!r} names both a system and a metric, so --set could not tell them apart.")
        owners |= {name: metric_class(name).settings_type for name in self.metric_names}
        # A system may consult a metric that is no column, which only its full keys reach.
        others = {key.partition(".")[0] for key in options.settings} & set(registry.names("metric")) - owners.keys()
        aside = {key: value for key, value in options.settings.items() if key.partition(".")[0] in others}
        self.settings = route({k: v for k, v in options.settings.items() if k not in aside}, owners, SearchSettings)
        self.settings |= route(aside, {name: metric_class(name).settings_type for name in others})
        self._consulted_only = others

    def metric(self, name: str) -> Metric[Any]:
        name = metric_name(name)
        return build_metric(name, self.models, self.settings.get(name, {}))

    def row(
        self,
        system: str,
        corpus: Corpus,
        settings: Mapping[str, Any] | None = None,
        name: str | None = None,
        seed: int | None = None,
    ) -> SystemRow:
        """Later settings win: the system's defaults, the dataset's, `--set`, then `settings`."""
        system = registry.canonical("system", system)
        known = dict(setting_fields(registry.find("system", system).settings_type))
        values = {key: value for key, value in corpus.dataset.defaults.items() if key in known}
        task = Task(self.context, corpus, self.options.seed if seed is None else seed, self.metric)
        return system_row(system, task, values | self.settings.get(system, {}) | dict(settings or {}), name)

    def plan(self, rows: Sequence[Row], caption: str = "") -> Plan:
        """These rows under the command's metrics."""
        metrics, notes = {name: self.metric(name) for name in self.metric_names}, []
        for row in rows:
            if any(example.reference is not None for example in row.examples):
                continue
            if isinstance(row, SystemRow) and row.system.needs_reference:
                raise CofactError(f"The system {row.name!r} needs the field 'reference', which {row.dataset} lacks.")
            if needy := [name for name, metric in metrics.items() if metric.needs_reference]:
                if self.options.metrics:
                    raise CofactError(f"{needy[0]} needs the field 'reference', which the examples of {row.name} lack.")
                notes.append(f"With no references, {row.name} has no {', '.join(needy)}.")
        if not any(example.reference is not None for row in rows for example in row.examples):
            metrics = {name: metric for name, metric in metrics.items() if not metric.needs_reference}
        avg = [metric_name(name) for name in self.options.avg]
        if absent := [name for name in ("rouge-l", *avg) if avg and name not in metrics]:
            raise CofactError(f"AVG needs {absent[0]}, which is not among the run's metrics. Add it to --metrics.")
        consulted = {metric_name(n) for row in rows if isinstance(row, SystemRow) for n in row.system.consulted()}
        if unused := sorted(self._consulted_only - consulted):
            raise CofactError(f"--set names the metric {unused[0]}, which this run does not use. Add it to --metrics.")
        baseline = BASELINE if any(row.name == BASELINE for row in rows) else None
        caption, shard = caption or self._caption(rows), self.options.shard
        settings = to_jsonable_python({name: self.settings.get(name, {}) for name in metrics}, fallback=str)
        scoring = {"models": self.models, "dtype": self.options.dtype, "settings": settings}
        avg = avg or list(PAPER_FACTUALITY)
        return Plan(self.context, list(rows), metrics, avg, baseline, caption, notes, shard, scoring)

    def _default_models(self) -> str:
        sets = {corpus.dataset.models for corpus in self.corpora} or {"compact"}
        if len(sets) > 1:
            raise CofactError("These datasets have different default models. Choose with --models paper or compact.")
        return sets.pop()

    def _caption(self, rows: Sequence[Row]) -> str:
        titles = " and ".join(corpus.dataset.title for corpus in self.corpora)
        backbones = dict.fromkeys(row.backbone for row in rows if isinstance(row, SystemRow) and row.backbone)
        sentences = [f"{titles}, {self.options.split} split." if titles else ""]
        sentences += [f"Backbone: {', '.join(map(hub.short_name, backbones))}." if backbones else ""]
        return " ".join(filter(None, [*sentences, *(corpus.dataset.note for corpus in self.corpora)]))


def plan_run(context: Context, options: Options, corpora: Sequence[Corpus], entries: Sequence[str]) -> Plan:
    """The plan for `--system`, whose entries are names or `NAME=FILE`."""
    if not entries:
        raise CofactError("Name a system with --system. `cofactbench list` shows them.")
    names = {entry: registry.canonical("system", entry) for entry in entries if "=" not in entry}
    on_backbone = [name for name in names.values() if issubclass(registry.find("system", name), BackboneSystem)]
    on_backbone = [name for name in on_backbone if registry.find("system", name).brings_backbone]
    planner = Planner(context, options, corpora, [BASELINE] * bool(on_backbone) + list(names.values()))
    rows: list[Row] = []
    for corpus in corpora:
        own = {name: planner.row(name, corpus) for name in names.values() if name != BASELINE}
        if on_backbone:
            # The backbone searches as the first system does, so that the two differ in the method alone.
            first = own[on_backbone[0]].system if on_backbone[0] in own else None
            search = first.search_settings if isinstance(first, BackboneSystem) else {}
            given = {key: value for key, value in search.items() if f"{BASELINE}.{key}" not in options.settings}
            rows.append(planner.row(BASELINE, corpus, given))
        for entry in entries:
            if "=" in entry:
                name, _, file = entry.partition("=")
                if len(corpora) > 1:
                    raise CofactError(f"{entry} gives summaries for one dataset, and the run has {len(corpora)}.")
                rows += given_rows(Path(file.strip()), name.strip() or None, corpus, options)
            elif names[entry] in own:
                rows.append(own.pop(names[entry]))
    return planner.plan(rows)
