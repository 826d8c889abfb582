"""The study's parts, from the exports beside this file."""

import tomllib
from functools import cache
from pathlib import Path

from cofactbench import StudyResults, read_export

FOLDER = Path(__file__).parent


@cache
def parts() -> dict[str, StudyResults]:
    """The export that holds each part, in the order of the study's file."""
    study = tomllib.loads((FOLDER / "study.toml").read_text(encoding="utf-8"))
    exports = {name: export for export in map(read_export, FOLDER.glob("*.json.gz")) for name in export.views}
    return {name: exports[name] for name in (*study["tables"], *study["figures"])}
