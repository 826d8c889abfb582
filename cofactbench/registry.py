"""Finding metrics, systems and datasets by name: installed ones by entry point, others by decorator."""

import hashlib
import logging
import os
import sys
import uuid
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, TypeAlias

from cofactbench.data import Dataset
from cofactbench.data.paths import expanded
from cofactbench.errors import CofactError, describe, unknown
from cofactbench.metrics import Metric
from cofactbench.systems import System

Kind: TypeAlias = Literal["metric", "system", "dataset"]
KINDS: tuple[Kind, ...] = ("metric", "system", "dataset")

_registered: dict[Kind, dict[str, Any]] = {kind: {} for kind in KINDS}
_code: dict[tuple[Kind, str], str] = {}
_modules: dict[tuple[Kind, str], str] = {}
"""Where each decorated component was defined."""
_files: dict[Path, tuple[bytes, dict[tuple[Kind, str], Any]]] = {}
"""Each loaded plugin file's text, and what it defined."""
_BASES = {"metric": Metric, "system": System}

logger = logging.getLogger(__name__)


class BrokenPluginError(CofactError):
    """A plugin file raised while it was run."""


@cache
def _installed(kind: Kind) -> dict[str, EntryPoint]:
    """Another package's entry point never takes the place of a built-in one."""
    points = list(entry_points(group=f"cofactbench.{kind}s"))
    own = {point.name: point for point in points if _ours(point)}
    return own | {point.name: point for point in points if point.name not in own}


def _ours(point: EntryPoint | None) -> bool:
    return point is not None and point.dist is not None and point.dist.name == "cofactbench"


def _built_in(kind: Kind, name: str) -> bool:
    return _ours(_installed(kind).get(name.lower()))


def names(kind: Kind) -> list[str]:
    return list(_installed(kind) | _registered[kind])


def register(kind: Kind, name: str, component: Any, module: str) -> None:
    """A later definition of a name replaces an earlier one, as in a notebook, but never a built-in one."""
    if not name or name != name.strip() or set(name) & set(",=:|"):
        raise CofactError(f"A {kind} needs a name without , = : or |, as in @{kind}('mine'), and got {name!r}.")
    if _built_in(kind, name):
        raise CofactError(f"The {kind} {name!r} is built in. Give yours another name.")
    earlier = _modules.get((kind, name)) if name in _registered[kind] else None
    if earlier and earlier != module:
        logger.warning("The %s %r of %s replaces that of %s.", kind, name, _file_of(module), _file_of(earlier))
    _registered[kind][name] = component
    # One text that defines a name twice, as in a sweep, does so with other values.
    _code[kind, name], _modules[kind, name] = _unique() if earlier == module else _code_hash(module), module


def canonical(kind: Kind, name: str) -> str:
    """The registered spelling of a name."""
    known = names(kind)
    found = name if name in known else next((each for each in known if each.lower() == name.lower()), None)
    if found is None:
        raise unknown(kind, name, known)
    return found


def find(kind: Kind, name: str) -> Any:
    name = canonical(kind, name)
    if name not in _registered[kind]:
        point = _installed(kind)[name]
        try:
            component = point.load()
        except Exception as error:
            raise CofactError(f"The {kind} {name!r} ({point.value}) failed to load: {describe(error)}") from error
        if name not in _registered[kind]:  # a decorator in its module may have registered it by now
            _check_type(kind, name, component, point.value)
            if kind != "dataset":
                component.name = name
            _registered[kind][name] = component
            _code[kind, name] = "" if _ours(point) else _code_hash(point.module)
    return _registered[kind][name]


def _check_type(kind: Kind, name: str, component: Any, target: str) -> None:
    if kind == "dataset":
        fits = isinstance(component, Dataset) and component.name == name
    else:
        fits = isinstance(component, type) and issubclass(component, _BASES[kind])
    if not fits:
        raise CofactError(
            f"The entry point {target!r} is no {kind} named {name!r}. Decorate it with @{kind}({name!r})."
        )


def code_hash(kind: Kind, name: str) -> str:
    """The hash of a plugin's code, so that an edit is never answered from the store. Built-ins go by `version`."""
    return _code.get((kind, name), "")


def load_plugin(path: Path) -> None:
    """Run a plugin file. One that raises is named and left out, so that the others still work."""
    try:
        run_plugin(path)
    except BrokenPluginError as error:
        logger.warning("%s It is left out.", error)


def run_plugin(path: Path) -> list[tuple[Kind, str]]:
    """Run a plugin file, unless it is loaded as it is now, and return what it defines."""
    file = expanded(path).resolve()
    if not file.is_file():
        raise CofactError(f"The plugin {path} is not a file.")
    source, (earlier, defined) = file.read_bytes(), _files.pop(file, (None, {}))
    standing = {(kind, name): c for (kind, name), c in defined.items() if _registered[kind].get(name) is c}
    if source == earlier and standing == defined:
        logger.info("The plugin %s is already loaded.", path)
    else:
        for kind, name in standing:  # even if the new text fails, the old one must not answer for it
            del _registered[kind][name]
        defined = _execute(source, file, path)
    _files[file] = source, defined
    return list(defined)


def _execute(source: bytes, file: Path, path: Path) -> dict[tuple[Kind, str], Any]:
    name = f"cofactbench_plugin_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(file)
    before, code = {kind: dict(components) for kind, components in _registered.items()}, dict(_code)
    try:
        exec(compile(source, file, "exec", dont_inherit=True), module.__dict__)  # no cached bytecode, which goes stale
    except (Exception, SystemExit) as error:
        _registered.update(before)
        _code.update(code)
        raise BrokenPluginError(f"The plugin {path} failed to load: {describe(error).rstrip('.')}.") from error
    now = ((kind, key, component) for kind, found in _registered.items() for key, component in found.items())
    return {(kind, key): component for kind, key, component in now if before[kind].get(key) is not component}


def _file_of(module: str) -> str:
    return getattr(sys.modules.get(module), "__file__", None) or f"<{module}>"


def _code_hash(module: str) -> str:
    """Of a module's file, or of its whole package. Code with no file, as in a notebook, is new each time."""
    file, top = Path(_file_of(module)), Path(_file_of(module.partition(".")[0]))
    if not file.is_file():
        return _unique()
    files = sorted(top.parent.rglob("*.py")) if top.name == "__init__.py" else [file]
    arguments = map(os.fsencode, sys.argv[1:]) if module == "__main__" else ()  # a script's values may come from them
    return hashlib.sha256(b"\0".join([*(each.read_bytes() for each in files), *arguments])).hexdigest()[:12]


def _unique() -> str:
    return uuid.uuid4().hex[:12]
