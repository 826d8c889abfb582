"""A blinded pack of summary pairs for people to rate."""

import hashlib
import json
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from cofactbench_reports.errors import ReportError
from cofactbench_reports.info import SystemInfo
from cofactbench_reports.pages import page
from cofactbench_reports.series import require

QUESTIONS = {
    "consistency": "Which summary is more faithful to the article? Count against a summary whatever the article "
    "contradicts or does not say, even if you know it to be true.",
    "informativeness": "Which summary tells you more of what matters in the article?",
}
KEY_FILE = "key.json"
_KEY = ("item", "rater", "dataset", "id", "system", "baseline", "side", "pair")
_CELL_LIMIT = 32_767  # characters, in Excel


@dataclass(frozen=True)
class Pack:
    """`sheets[rater]` is what that rater sees, in order. `key` says who wrote what: `side` is the system's."""

    sheets: Mapping[str, Sequence[Mapping[str, str]]]
    key: pd.DataFrame
    systems: Sequence[SystemInfo] = ()

    def write(self, folder: str | Path) -> list[Path]:
        """Write `key.json`, and each rater's page and spreadsheet under `raters/`. Nothing is overwritten."""
        key, raters = Path(folder, KEY_FILE), Path(folder, "raters")
        paths = [key, *(raters / f"{rater}.{suffix}" for rater in self.sheets for suffix in ("html", "xlsx"))]
        if existing := [path for path in paths if path.exists()]:
            raise ReportError(f"{existing[0]} exists, and answers may depend on it. Choose another folder.")
        raters.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=folder) as draft:  # half a pack would bar the next try
            self._write_files(Path(draft))
            for path in paths:
                Path(draft, path.name).replace(path)
        return paths

    def _write_files(self, folder: Path) -> None:
        content = {"systems": [asdict(system) for system in self.systems], "items": self.key.to_dict("records")}
        (folder / KEY_FILE).write_text(json.dumps(content, indent=1), encoding="utf-8")
        for rater, items in self.sheets.items():
            html = page("rating.html", rater=rater, items=items, questions=QUESTIONS)
            (folder / f"{rater}.html").write_text(html, encoding="utf-8")
            _write_spreadsheet(folder / f"{rater}.xlsx", items)


def rating_pack(
    records: Iterable[Mapping[str, Any]],
    baseline: str,
    raters: int = 3,
    examples: int = 100,
    seed: int = 0,
    systems: Iterable[SystemInfo] = (),
) -> Pack:
    """Every system against the baseline, on up to `examples` random articles per dataset that all systems have.

    `records` have `dataset, id, system, document, summary`. All raters get the same pairs, each in their own order,
    with each system on either side equally often. No two systems share an article, since the summary that came
    twice would be known as the baseline's.
    """
    if raters < 1 or examples < 1:
        raise ReportError(f"A pack takes at least one rater and one example, not {raters} and {examples}.")
    pairs = _pairs(records, baseline, examples, random.Random(seed))
    texts = [[r[k] for r in pair for k in ("dataset", "id", "system", "summary")] for pair in pairs]
    pack = hashlib.sha256(json.dumps([seed, texts]).encode()).hexdigest()
    sheets, key = {}, []
    for rater in (f"rater-{number + 1}" for number in range(raters)):
        chance = random.Random(pack + rater)
        items = []
        for (own, base), side in zip(pairs, _sides(pairs, chance), strict=True):
            item = f"x{chance.getrandbits(48):012x}"  # the letter keeps spreadsheets from reading a number
            a, b = (own, base) if side == "A" else (base, own)
            items.append({"item": item, "article": own["document"], "A": a["summary"], "B": b["summary"]})
            key.append((item, rater, own["dataset"], own["id"], own["system"], baseline, side, pair_key(own, base)))
        sheets[rater] = chance.sample(items, len(items))
    return Pack(sheets, pd.DataFrame(key, columns=_KEY), tuple(systems))


def pair_key(own: Mapping[str, Any], base: Mapping[str, Any]) -> str:
    """A hash of the texts that a rater saw, which tells whether ratings are of some run's summaries."""
    return hashlib.sha256(json.dumps([own["document"], own["summary"], base["summary"]]).encode()).hexdigest()[:16]


def read_key(path: str | Path) -> pd.DataFrame:
    """The key that `Pack.write` wrote, from its file or its folder."""
    with _key_file(path) as content:
        items = [item | {"id": str(item["id"])} for item in content["items"]]  # Python callers may number them
        key = pd.DataFrame([[_text(item[name]) for name in _KEY] for item in items], columns=_KEY)
        if sides := set(key["side"]) - {"A", "B"}:
            raise ValueError(f"a side is A or B, and not {sides.pop()!r}")
        return key


def read_systems(path: str | Path) -> list[SystemInfo]:
    """The titles and labels of a pack's systems."""
    with _key_file(path) as content:
        systems = [SystemInfo(**system) for system in content["systems"]]
        return [replace(system, name=_text(system.name), title=_text(system.title)) for system in systems]


def _text(value: Any) -> str:
    """Encoding refuses half a character, which no frame can hold."""
    if not isinstance(value, str):
        raise TypeError(f"it has a {type(value).__name__} where a text is due")
    return value.encode().decode()


@contextmanager
def _key_file(path: str | Path) -> Iterator[Any]:
    file = Path(path, KEY_FILE) if Path(path).is_dir() else Path(path)
    try:
        yield json.loads(file.read_bytes())
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise ReportError(f"Cannot read {file} as the key of a rating pack: {error}") from error


def _pairs(
    records: Iterable[Mapping[str, Any]], baseline: str, examples: int, chance: random.Random
) -> list[tuple[Mapping[str, Any], Mapping[str, Any]]]:
    found: dict[str, dict[str, dict[str, Mapping[str, Any]]]] = {}
    for record in records:  # of several seeds, the first
        found.setdefault(record["dataset"], {}).setdefault(record["system"], {}).setdefault(record["id"], record)
    pairs = []
    for dataset, systems in found.items():
        require("baseline", baseline, systems)
        shared = sorted(set.intersection(*map(set, systems.values())))
        others = [name for name in systems if name != baseline]
        if len(others) > 1:  # an article may stand under several ids
            shared = list({" ".join(systems[baseline][id]["document"].split()): id for id in shared}.values())
        if 0 < len(shared) < len(others):
            raise ReportError(
                f"Each of the {len(others)} systems needs articles of its own, and {dataset} has {len(shared)}. "
                "Name fewer with --system."
            )
        each = min(examples, len(shared) // max(len(others), 1))
        chosen = chance.sample(shared, each * len(others))
        for place, name in enumerate(others):
            pairs += [(systems[name][id], systems[baseline][id]) for id in chosen[place * each : (place + 1) * each]]
    for own, base in pairs:
        if own["document"].split() != base["document"].split():
            raise ReportError(f"{own['system']} and {baseline} summarized different articles as {own['id']!r}.")
    if not pairs:
        raise ReportError(f"There is nothing to rate: it takes another system on the same examples as {baseline}.")
    return pairs


def _sides(pairs: Sequence[tuple[Mapping[str, Any], Mapping[str, Any]]], chance: random.Random) -> list[str]:
    groups = [(own["dataset"], own["system"]) for own, _ in pairs]
    decks = {}
    for group in dict.fromkeys(groups):
        deck = ["A", "B"] * ((groups.count(group) + 1) // 2)
        decks[group] = chance.sample(deck, len(deck))
    return [decks[group].pop() for group in groups]


def _write_spreadsheet(path: Path, items: Sequence[Mapping[str, str]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Alignment, Font
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet = book.active
    sheet.title, sheet.freeze_panes = "Ratings", "A2"
    sheet.append(["item", "article", "summary A", "summary B", *QUESTIONS])
    for number, item in enumerate(items, start=2):
        texts = [ILLEGAL_CHARACTERS_RE.sub(" ", item[name]) for name in ("item", "article", "A", "B")]
        sheet.row_dimensions[number].height = min(
            409, 15 * (2 + max(len(texts[1]) // 90, len(texts[2]) // 35, len(texts[3]) // 35) + texts[1].count("\n"))
        )
        for column, text in enumerate(texts, start=1):
            cut = " [The rest is on the rating page.]"
            cell = sheet.cell(
                number, column, text if len(text) <= _CELL_LIMIT else text[: _CELL_LIMIT - len(cut)] + cut
            )
            cell.data_type, cell.quotePrefix = "s", text.startswith(("=", "+", "-", "@"))  # never a formula
            cell.alignment = Alignment(wrap_text=True, vertical="top")
    for letter, width in zip("ABCDEF", (15, 100, 40, 40, 14, 17), strict=True):
        sheet.column_dimensions[letter].width = width
        sheet[f"{letter}1"].font = Font(bold=True)
    for letter, question in zip("EF", QUESTIONS.values(), strict=True):
        rule = DataValidation(
            type="list", formula1='"A,B,tie"', allow_blank=True, showErrorMessage=True, showInputMessage=True
        )
        rule.prompt, rule.error = question, "Write A, B or tie."
        rule.add(f"{letter}2:{letter}{len(items) + 1}")
        sheet.add_data_validation(rule)
    book.save(path)
