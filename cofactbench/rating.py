"""Human evaluation: a blinded pack from a run, and the raters' files back as tables."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

import cofactbench_reports as reports
from cofactbench.data import ReadOptions, read_records
from cofactbench.data.formats import SUFFIXES, split_name
from cofactbench.data.paths import expanded
from cofactbench.errors import CofactError, unknown
from cofactbench.options import split_names
from cofactbench.results import Results
from cofactbench.study_results import StudyResults
from cofactbench.views import Rating, View
from cofactbench_reports.human import KEY_FILE
from cofactbench_reports.ratings import EXAMPLE_COLUMNS, NAME_IT

_CRITERIA = {
    "consistency": ("factual_consistency", "faithfulness", "factuality"),
    "informativeness": (),
    "overall": ("preference",),
}
_SHEET = {"item": ("item_id", "code"), **_CRITERIA}
_OUTSIDE = {
    **_CRITERIA,
    **dict.fromkeys(("system_a", "system_b", "dataset", *EXAMPLE_COLUMNS), ()),
    "rater": ("annotator", "annotator_id", "rater_id", "worker", "worker_id"),
}

logger = logging.getLogger(__name__)


def rating_pack(
    results: Results | StudyResults,
    output: str | PathLike[str],
    system: str | Sequence[str] = (),
    baseline: str | None = None,
    raters: int = 3,
    examples: int = 100,
    seed: int = 0,
) -> list[Path]:
    """Write a pack in which raters judge each system, or those named, against the baseline. Returns its files."""
    run = StudyResults.of(results).first
    if run.text != "articles":
        raise CofactError("Raters need the articles, and this export holds none. Export with --articles.")
    names = list(dict.fromkeys(row["system"] for row in run.record["rows"] if row["ids"]))
    baseline = baseline or run.record["baseline"] or next(iter(names), "")
    wanted = {baseline, *(split_names(system) or names)}
    for name in wanted - set(names):
        raise unknown("system of this run", name, names)
    records = (item for item in run.texts() if item["system"] in wanted)
    infos = [reports.SystemInfo(s.name, s.title, s.label) for s in run.systems if s.name in wanted]
    pack = reports.rating_pack(records, baseline, raters, examples, seed, infos)
    files = pack.write(expanded(output))
    for dataset, key in pack.key.groupby("dataset", sort=False):
        if (count := key["system"].nunique()) > 1 and (each := key["id"].nunique() // count) < examples:
            logger.warning(
                f"Each of the {count} systems gets only {each} of {dataset}'s articles, since one that came twice "
                "would give the baseline away. For more, run on more examples, or name fewer systems with --system."
            )
    return files


def human_tables(
    *paths: str | PathLike[str], baseline: str | None = None, encoding: str = "utf-8", column: Sequence[str] = ()
) -> dict[str, reports.Table]:
    """A table for each criterion that was rated. `paths` are a pack's folder and the returned files or folders."""
    ratings = read_ratings(paths, baseline, ReadOptions.from_flags(encoding, column))
    systems = [system for key in _files(paths)[0] for system in reports.read_systems(key)]
    rated = [criterion for criterion in _CRITERIA if (ratings["criterion"] == criterion).any()]
    return {criterion: reports.human_table(ratings, criterion, systems) for criterion in rated}


def read_ratings(paths: Sequence[str | PathLike[str]], baseline: str | None, options: ReadOptions) -> pd.DataFrame:
    """With a pack's key among the paths, the other files are its sheets. Without one they are outside ratings."""
    for field in options.columns.keys() - {*_SHEET, *_OUTSIDE}:
        raise unknown("--column field", field, {*_SHEET, *_OUTSIDE})
    keys, files = _files(paths)
    if not files:
        raise CofactError("There are no answers to read. Name the raters' files, or their folder.")
    sheets = {file: dict(_rows(file, keys, options)) for file in files}
    answers = pd.DataFrame.from_dict(dict(row for rows in sheets.values() for row in rows.items()), orient="index")
    if not keys:
        _refuse_unnamed_repeats(sheets)
        ratings = reports.outside_ratings(answers, baseline)
        if count := ratings.attrs["left_out"]:
            logger.warning("%d rows compare no system with %r, and are left out.", count, ratings["baseline"].iloc[0])
    else:
        key = pd.concat([reports.read_key(path) for path in keys], ignore_index=True).drop_duplicates("item")
        ratings = reports.read_ratings(answers, key)
        for criterion, count in ratings["criterion"].value_counts().items():
            if count < len(key):
                logger.warning("%d of the %d pairs have no answer for %s.", len(key) - count, len(key), criterion)
    if ratings.empty:
        raise CofactError("The files hold no answer yet.")
    return ratings


def ratings_of(ratings: pd.DataFrame, view: View, run: Results) -> tuple[Rating, ...]:
    """The ratings that a study's table shows. Those from a pack must be of the very summaries that the run has."""
    rows = [row for row in run.record["rows"] if row["ids"]]
    ratings = ratings[(ratings["criterion"] == view.criterion) & (ratings["baseline"] == view.baseline)]
    ratings = ratings[ratings["system"].isin([row["system"] for row in rows])]
    ratings = ratings[ratings["dataset"].isin(["", *(row["dataset"] for row in rows)])]
    if "pair" in ratings:
        items: dict[tuple[str, str, str], dict[str, Any]] = {}
        for item in run.texts():
            items.setdefault((item["dataset"], item["system"], item["id"]), item)
        for dataset, system, id, pair in ratings[["dataset", "system", "id", "pair"]].itertuples(index=False):
            own, base = (items.get((dataset, name, id)) for name in (system, view.baseline))
            if not own or not base or reports.pair_key(own, base) != pair:
                raise CofactError(
                    f"The ratings are of other summaries than this study's ({system}, example {id!r}). "
                    "Use the flags that the pack was made with, or read them alone with `human read`."
                )
    numbers = {name: f"rater-{place}" for place, name in enumerate(ratings["rater"].unique(), 1) if name}
    ratings = ratings.assign(rater=[numbers.get(name, "") for name in ratings["rater"]])  # exports name no person
    return tuple(Rating.model_validate(row) for row in ratings[list(Rating.model_fields)].to_dict("records"))


def _refuse_unnamed_repeats(sheets: Mapping[Path, Mapping[str, Mapping[str, str | None]]]) -> None:
    """Files that name no rater may be several people's, or copies of one."""
    unnamed = {file: [row for row in rows.values() if not row.get("rater")] for file, rows in sheets.items()}
    seen: dict[str, Path] = {}
    for file, rows in unnamed.items() if len(sheets) > 1 else ():
        if rows and not any(row.get(name) for row in rows for name in EXAMPLE_COLUMNS):
            raise CofactError(f"{file} is one of several files, and does not say which example a row rates. {NAME_IT}")
        if rows and (first := seen.setdefault(repr(sorted(map(repr, rows))), file)) != file:
            raise CofactError(f"{first} and {file} hold the same answers. Remove the copy, or add a column rater.")


def _files(paths: Sequence[str | PathLike[str]]) -> tuple[list[Path], list[Path]]:
    """The keys, and the files of answers, each once."""
    found: dict[Path, Path] = {}
    for path in (expanded(path) for path in paths):
        inside = [file for depth in ("*", "*/*") for file in sorted(path.glob(depth))] if path.is_dir() else []
        tables = [f for f in inside if split_name(f)[1] in SUFFIXES and not f.name.startswith((".", "~$"))]
        for file in tables if path.is_dir() else [path]:  # macOS and Excel leave files with such names
            found.setdefault(file.resolve(), file)
    keys = [file for file in found.values() if file.name.lower() == KEY_FILE]
    return keys, [file for file in found.values() if file not in keys]


def _rows(file: Path, keys: Sequence[Path], options: ReadOptions) -> Iterator[tuple[str, dict[str, str | None]]]:
    fields, required = (_SHEET, ["item"]) if keys else (_OUTSIDE, ["system_a", "system_b"])
    try:
        for record in read_records(file, fields, options, required=required):
            if not record.values.keys() & _CRITERIA:
                found = ", ".join(map(repr, [*record.values, *record.extra]))
                raise record.error(f"answers need a column consistency or informativeness, and there are {found}")
            yield f"{file}, row {record.row}", {name: record.text(name) for name in record.values}
    except CofactError as error:
        if not keys and "'item'" in str(error):
            raise CofactError(f"{file} is a pack's sheet. Name the pack's folder too, for its {KEY_FILE}.") from error
        raise
