"""The decorators that register a user's metric, system, scorer or dataset."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from cofactbench import registry
from cofactbench.backbone_system import BackboneSystem, SearchSettings
from cofactbench.data import Dataset
from cofactbench.errors import CofactError, unknown
from cofactbench.metrics import Metric
from cofactbench.systems import System

if TYPE_CHECKING:
    from cofactbench.decoding.backbone import Backbone

T = TypeVar("T", bound=Callable[..., Any])


def metric(name: str, **attributes: Any) -> Callable[[T], T]:
    """Register a `Metric` class, or a function from a list of samples to their scores.

    `attributes` are those of `Metric`, such as `higher_is_better=False` or `bounds=(0, 1)`.
    """
    return _decorator("metric", name, Metric, attributes, lambda f: {"score": lambda _, samples, context: f(samples)})


def system(name: str, **attributes: Any) -> Callable[[T], T]:
    """Register a `System` class, or a function from a list of examples to their summaries."""
    return _decorator("system", name, System, attributes, lambda f: {"summarize": lambda _, examples: f(examples)})


def scorer(name: str, settings_type: type[SearchSettings] | None = None, **attributes: Any) -> Callable[[T], T]:
    """Register a `Scorer` class as a system. It is built from the backbone, and from its settings if it has any."""

    def methods(scorer_class: Any) -> dict[str, Any]:
        def build(self: BackboneSystem[Any], backbone: Backbone) -> Any:
            return scorer_class(backbone, self.settings) if settings_type else scorer_class(backbone)

        return {"scorer": build, "settings_type": settings_type or SearchSettings}

    return _decorator("system", name, BackboneSystem, attributes, methods)


def dataset(name: str, **attributes: Any) -> Callable[[T], T]:
    """Register a function from a split's name to its examples. `attributes` are the fields of `Dataset`."""
    _check_name("dataset", name)

    def decorate(load: T) -> T:
        registry.register("dataset", name, Dataset(name, **{"title": name, **attributes}, load=load), load.__module__)
        return load

    return decorate


def _decorator(
    kind: registry.Kind, name: str, base: type, attributes: dict[str, Any], methods: Callable[[Any], dict[str, Any]]
) -> Callable[[T], T]:
    _check_name(kind, name)
    for key in attributes:
        if not hasattr(base, key):
            raise unknown(f"attribute of a {kind}", key, (each for each in dir(base) if not each.startswith("_")))

    def decorate(target: T) -> T:
        namespace = attributes | {"name": name, "__doc__": target.__doc__, "__module__": target.__module__}
        if isinstance(target, type) and issubclass(target, base):
            component = type(target.__name__, (target,), namespace)
        else:
            component = type(target.__name__, (base,), namespace | methods(target))
        registry.register(kind, name, component, target.__module__)
        return target

    return decorate


def _check_name(kind: str, name: object) -> None:
    if not isinstance(name, str):
        raise CofactError(f'The decorator needs a name, as in @{kind}("mine").')
