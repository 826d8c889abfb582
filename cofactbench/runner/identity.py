"""What tells one configuration from another: keys for the store, and signatures for people."""

import json
import re
from collections.abc import Mapping
from typing import Any

from cofactbench import registry
from cofactbench.context import Context
from cofactbench.hub import short_name
from cofactbench.metrics import Metric
from cofactbench.overrides import full_key
from cofactbench.parsing import PARSER
from cofactbench.settings import leaves
from cofactbench.store import digest


def model_flag(owner: str, key: str) -> str:
    """How a user chooses another checkpoint for this setting."""
    return key if key.startswith("--") else f"--set {full_key(owner, key)}=NAME, or with --models compact"


def revisions(owner: str, models: Mapping[str, str], context: Context) -> dict[str, str]:
    """What identifies each checkpoint's weights, by setting."""
    return {key: context.revision(name, model_flag(owner, key)) for key, name in models.items()}


def signature(name: str, values: Mapping[str, Any]) -> str:
    """`name|key:value|...`, on one line."""

    def text(value: Any) -> str:
        plain = isinstance(value, str) and re.fullmatch(r"[^\s|]+", value)
        return value if plain else json.dumps(value, default=str, ensure_ascii=False).replace("|", "\\u007c")

    return "|".join([name, *(f"{key}:{text(value)}" for key, value in values.items())])


def metric_identity(metric: Metric[Any], context: Context) -> tuple[str, str]:
    """The metric's key and signature. The key holds the weights of its models, and not their names."""
    models = metric.models()
    weights = revisions(metric.name, models, context)
    values = {"v": metric.version} | {key: value for key, _, value in leaves(metric.settings) if value is not None}
    extras = {
        "code": registry.code_hash("metric", metric.name),
        "fitted": metric.fingerprint()[:12],
        "parser": PARSER if metric.needs_parser else "",
        "dtype": context.dtype_name if models else "",
    }
    values |= {key: value for key, value in extras.items() if value}
    shown = {key: f"{short_name(models[key])}@{revision[:7]}" for key, revision in weights.items()}
    return digest("metric", metric.name, values | weights), signature(metric.name, values | shown)
