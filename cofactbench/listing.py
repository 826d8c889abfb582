"""What is installed, and what is stored, as frames."""

import inspect
import json
from contextlib import closing
from typing import Any

import pandas as pd

from cofactbench import registry
from cofactbench.data.paths import expanded
from cofactbench.errors import CofactError, unknown
from cofactbench.options import Options, parse_options
from cofactbench.overrides import setting_fields
from cofactbench.runner.scoring import build_metric
from cofactbench.settings import Settings
from cofactbench.store import Store

KINDS = ("systems", "metrics", "datasets")


def catalog(what: str, **flags: Any) -> pd.DataFrame:
    """List `systems`, `metrics`, `datasets` or `runs`; or, for a system's or metric's name, its settings."""
    options = parse_options(**flags)
    for file in options.plugin:
        registry.load_plugin(file)
    what = what.lower() if what.lower() in (*KINDS, "runs") else what
    if what == "runs":
        with closing(Store.existing(expanded(options.store))) as store:
            return pd.DataFrame([run[:3] for run in store.runs()], columns=["run", "finished", "command"])
    kinds: tuple[registry.Kind, ...] = ("system", "metric", "dataset")
    for kind in kinds:
        if what == f"{kind}s":
            return pd.DataFrame([_entry(kind, name, options) for name in registry.names(kind)]).fillna("")
        if kind != "dataset" and what in registry.names(kind):
            component = registry.find(kind, what)
            presets = component.presets.get(options.models or "compact", {}) if kind == "metric" else {}
            return _settings(component.settings_type, presets)
    raise unknown("thing to list", what, [*KINDS, "runs", *registry.names("system"), *registry.names("metric")])


def _entry(kind: registry.Kind, name: str, options: Options) -> dict[str, Any]:
    try:
        component = registry.find(kind, name)
    except CofactError as error:
        return {"name": name, "description": str(error)}
    if kind == "dataset":
        return {"name": name, "description": component.title, "models": component.models}
    models = options.models or "compact"
    try:
        label = build_metric(name, models, {}).label if kind == "metric" else component.labels.get(models)
    except CofactError:  # it has a setting with no default
        label = None
    summary = inspect.cleandoc(component.__doc__ or "").partition("\n")[0]
    about = " ".join(filter(None, [summary, component.departures]))
    return {"name": name, f"label ({models})": label or "", "source": component.source, "description": about}


def _settings(settings_type: type[Settings], presets: dict[str, Any]) -> pd.DataFrame:
    rows = []
    for key, field in setting_fields(settings_type):
        value = presets.get(key, "" if field.is_required() else field.get_default(call_default_factory=True))
        if "." in key and isinstance(parent := settings_type.model_fields[key.partition(".")[0]].default, Settings):
            value = parent.model_dump().get(key.partition(".")[2], value)
        rows.append((key, value if isinstance(value, str) else json.dumps(value, default=str), field.description or ""))
    return pd.DataFrame(rows, columns=["setting", "default", "description"])
