"""Finding metrics, systems and datasets by name: installed ones by entry point, others by decorator."""

import hashlib
import logging
import sys
import traceback
import uuid
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, TypeAlias

from cofactbench.errors import CofactError, unknown

Kind: TypeAlias = Literal["metric", "system", "dataset"]

_registered: dict[Kind, dict[str, Any]] = {"metric": {}, "system": {}, "dataset": {}}
_code: dict[tuple[Kind, str], str] = {}
_files: dict[Path, bytes] = {}

logger = logging.getLogger(__name__)


@cache
def _installed(kind: Kind) -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=f"cofactbench.{kind}s")}


def _built_in(kind: Kind, name: str) -> bool:
    point = _installed(kind).get(name)
    return point is not None and point.dist is not None and point.dist.name == "cofactbench"


def names(kind: Kind) -> list[str]:
    return list(_installed(kind) | _registered[kind])


def register(kind: Kind, name: str, component: Any, module: str) -> None:
    """A later definition of a name replaces an earlier one, as in a notebook, but never a built-in one."""
    if not isinstance(name, str) or not name.strip() or set(name) & set(",=:|"):
        raise CofactError(f"A {kind} needs a name without , = : or |, as in @{kind}('mine'), and got {name!r}.")
    if _built_in(kind, name):
        raise CofactError(f"The {kind} {name!r} is built in. Give yours another name.")
    _registered[kind][name] = component
    _code[kind, name] = _module_hash(module)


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
            if kind != "dataset":
                component.name = name
            _registered[kind][name] = component
            _code[kind, name] = "" if _built_in(kind, name) else _module_hash(point.module)
    return _registered[kind][name]


def code_hash(kind: Kind, name: str) -> str:
    """The hash of a plugin's file, so that an edit is never answered from the store. Built-ins go by `version`."""
    return _code.get((kind, name), "")


def load_plugin(path: Path) -> None:
    """Run a plugin file. One that raises is named and left out, so that the others still work."""
    file = path.expanduser().resolve()
    if not file.is_file():
        raise CofactError(f"The plugin {path} is not a file.")
    source = file.read_bytes()
    if _files.get(file) == source:
        logger.info("The plugin %s is already loaded.", path)
        return
    name = f"cofactbench_plugin_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(file)
    before = {kind: dict(components) for kind, components in _registered.items()}, dict(_code)
    try:
        exec(compile(source, file, "exec", dont_inherit=True), module.__dict__)  # no cached bytecode, which goes stale
    except (Exception, SystemExit) as error:
        _registered.update(before[0])
        _code.update(before[1])
        logger.warning("The plugin %s failed to load, and is left out: %s", path, describe(error))
    else:
        _files[file] = source


def describe(error: BaseException) -> str:
    """An error as one line. One that we did not foresee says where it was raised."""
    if isinstance(error, CofactError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if "site-packages" not in frame.filename] or frames
    where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{where}"


def _module_hash(module: str) -> str:
    """Code with no file, as in a notebook, counts as new each time it is defined."""
    file = getattr(sys.modules.get(module), "__file__", None)
    if file is None or not Path(file).is_file():
        return uuid.uuid4().hex[:12]
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()[:12]
