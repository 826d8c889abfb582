"""People's answers as ratings: who won, by `dataset, system, baseline, id, rater, criterion, outcome`."""

from collections.abc import Iterator, Sequence
from typing import Any
from unicodedata import normalize

import pandas as pd

from cofactbench_reports.errors import ReportError
from cofactbench_reports.human import QUESTIONS
from cofactbench_reports.table import missing

_RATING = ("dataset", "system", "baseline", "id", "rater", "criterion", "outcome")
_CHOICES = {"a": "A", "summary a": "A", "b": "B", "summary b": "B", "tie": "tie", "same": "tie", "equal": "tie"}
_CRITERIA = (*QUESTIONS, "overall")
_PAIR = ("doc_id", "document", "summary_a", "summary_b")
EXAMPLE_COLUMNS = (*_PAIR, "id")
NAME_IT = "Add a column id, or name it with --column id=NAME."


def read_ratings(answers: pd.DataFrame, key: pd.DataFrame) -> pd.DataFrame:
    """Unblind the rows of any raters' sheets with their pack's key.

    `answers` has `item`, and `consistency` or `informativeness` with A, B or tie, in any case. Blanks are skipped, and
    a row given twice counts once. Errors name a row by its index, if that is text such as `a.csv, row 2`.
    """
    choices = _choices(answers, set(key["item"]))
    rows = []
    for entry in key.to_dict("records"):
        for criterion in QUESTIONS:
            if choice := choices.get((entry["item"], criterion)):
                rows.append(entry | {"criterion": criterion, "outcome": _outcome(choice, entry["side"])})
    return pd.DataFrame(rows, columns=[*_RATING, "pair"])


def outside_ratings(answers: pd.DataFrame, baseline: str | None = None) -> pd.DataFrame:
    """Ratings collected without a pack: rows with `system_a`, `system_b`, and a, b or tie under each criterion.

    The criteria are `consistency`, `informativeness` and `overall`. `rater` or `annotator` names who judged. Rows with
    the same `doc_id`, `document` and summaries, or with none of those the same `id`, are one example, and a named
    rater's repeat of one counts once. The baseline is the first row's `system_b` by default; rows without it are left
    out, and counted in the frame's `attrs["left_out"]`.
    """
    names = [_plain(name).replace(" ", "_") for name in answers.columns]
    criteria = [name for name in _CRITERIA if name in names]
    if not criteria or not {"system_a", "system_b"} <= set(names):
        needed = f"system_a, system_b and one of {', '.join(_CRITERIA)}"
        raise ReportError(f"Answers with no key need the columns {needed}; these have {', '.join(names)}.")
    ratings, left_out, unplaced = dict[tuple[Any, ...], str](), 0, list[str]()
    raters: dict[str, str] = {}
    spellings = {_plain(baseline): baseline} if baseline else {}
    examples: dict[tuple[frozenset[str], str], int] = {}
    for number, (place, values) in enumerate(_rows(answers), start=1):
        row = {name: "" if missing(value) else str(value).strip() for name, value in zip(names, values, strict=True)}
        if not any(row[name] for name in criteria):
            continue
        for column in ("system_a", "system_b"):
            if not row[column]:
                raise ReportError(f"{place} has no {column}.")
            row[column] = spellings.setdefault(_plain(row[column]), row[column])
        baseline = baseline or row["system_b"]
        if (row["system_a"] == baseline) == (row["system_b"] == baseline):
            left_out += 1
            continue
        side, system = ("A", row["system_a"]) if row["system_b"] == baseline else ("B", row["system_b"])
        pair = frozenset(row.get(name, "") for name in _PAIR) - {""}
        if not pair and not row.get("id"):
            unplaced.append(place)
        example = examples.setdefault((pair, "" if pair else row.get("id") or f"row {number}"), len(examples))
        rater = row.get("rater") or row.get("annotator", "")
        who = (row.get("dataset", ""), system, baseline, str(example), raters.setdefault(_plain(rater), rater))
        for criterion in (name for name in criteria if row[name]):
            outcome = _outcome(_choice(_plain(row[criterion]), place, criterion), side)
            if ratings.setdefault((*who, criterion, None if rater else number), outcome) != outcome:
                raise ReportError(f"{place}: {rater} has two different answers for {criterion} on this example.")
    if unplaced and len(raters) > 1:
        raise ReportError(f"There are several raters, and {unplaced[0]} does not say which example it rates. {NAME_IT}")
    if not ratings:
        raise ReportError(f"No row compares a system with the baseline {baseline!r}.")
    frame = pd.DataFrame([(*key[:-1], outcome) for key, outcome in ratings.items()], columns=_RATING)
    frame.attrs["left_out"] = left_out
    return frame


def _rows(answers: pd.DataFrame) -> Iterator[tuple[str, Sequence[Any]]]:
    for number, (index, *values) in enumerate(answers.itertuples(), start=1):
        yield index if isinstance(index, str) else f"Row {number}", values


def _outcome(choice: str, side: str) -> str:
    return "tie" if choice == "tie" else "win" if choice == side else "lose"


def _choice(text: str, place: str, criterion: str) -> str:
    if text not in _CHOICES:
        raise ReportError(f"{place} has {text!r} for {criterion}. Write A, B or tie, or leave it blank.")
    return _CHOICES[text]


def _choices(answers: pd.DataFrame, items: set[str]) -> dict[tuple[str, str], str]:
    names = [_plain(name) for name in answers.columns]
    if "item" not in names or not set(QUESTIONS) & set(names):
        found = ", ".join(map(str, answers.columns))
        raise ReportError(f"Answers need the columns item and {' or '.join(QUESTIONS)}; these have {found}.")
    choices: dict[tuple[str, str], str] = {}
    for place, row in _rows(answers):
        cells = [(name, _plain(value)) for name, value in zip(names, row, strict=True) if name in ("item", *QUESTIONS)]
        item = next((text for name, text in cells if name == "item" and text), "")
        for criterion, text in cells:
            if criterion == "item" or text in ("", criterion):  # the header again, where sheets were pasted together
                continue
            if item not in items:
                raise ReportError(f"{place}: the key has no item {item!r}. Is it another pack's key?")
            choice = _choice(text, place, criterion)
            if choices.setdefault((item, criterion), choice) != choice:
                raise ReportError(
                    f"{place}: item {item!r} has two different answers for {criterion}. "
                    "Each rater needs their own sheet, and only their last copy counts."
                )
    return choices


def _plain(value: Any) -> str:
    """Without what typing varies in: letter case, spacing, a full stop, and the way that an accent is coded."""
    return "" if missing(value) else " ".join(normalize("NFKC", str(value)).split()).casefold().removesuffix(".")
