"""Statistics, tables, figures and pages from a tidy frame of scores: dataset, system, id, metric, value.

Names are imported on first use, so that a command's `--help` does not wait for pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cofactbench_reports.errors import ReportError as ReportError

if TYPE_CHECKING:
    from cofactbench_reports._public import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name.startswith("_") and name != "__all__":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}._public"), name)

    def __dir__() -> list[str]:
        return __getattr__("__all__")
