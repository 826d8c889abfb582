"""A benchmark for factually consistent summarization. Names are imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cofactbench._public import *  # noqa: F403

__version__ = "0.1.0"


def _exports() -> dict[str, str]:
    """Each public name's module, read from the one list that type checkers also read."""
    import ast
    from pathlib import Path

    tree = ast.parse(Path(__file__).with_name("_public.py").read_text(encoding="utf-8"))
    return {a.name: node.module or "" for node in tree.body if isinstance(node, ast.ImportFrom) for a in node.names}


_EXPORTS = _exports()

if not TYPE_CHECKING:
    __all__ = sorted(_EXPORTS)

    def __getattr__(name: str) -> Any:
        if name not in _EXPORTS:
            raise AttributeError(f"module 'cofactbench' has no attribute {name!r}")
        return getattr(import_module(_EXPORTS[name]), name)

    def __dir__() -> list[str]:
        return __all__
