"""Which of a file's columns holds which of our fields."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence


class RowError(Exception):
    """A fault that the reader reports with the file's name. `row` is None where it concerns the whole file."""

    def __init__(self, row: int | None, cause: str) -> None:
        super().__init__(cause)
        self.row = row


def simple(name: str) -> str:
    """A column's name without letter case, spaces or punctuation: `Doc ID` is `doc_id`."""
    return re.sub(r"[\W_]+", "", name.casefold())


def listing(names: Iterable[str], most: int = 12) -> str:
    """Some names for a message."""
    shown = [repr(name if len(name) <= 70 else f"{name[:70]}...") for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


class Columns:
    """The wanted fields with their other names, and the columns that the user has chosen for some."""

    def __init__(self, fields: Mapping[str, Sequence[str]], required: Collection[str], chosen: Mapping[str, str]):
        self.required = required
        self.chosen = {field: column for field, column in chosen.items() if field in fields}
        self._names = {field: {simple(name) for name in (field, *others)} for field, others in fields.items()}
        self._known = {simple(column) for column in self.chosen.values()}.union(*self._names.values()) - {""}

    def count(self, cells: Iterable[object]) -> int:
        """How many of these are names that we look for, which tells a header from a title or from data."""
        return len(self._known & _simple_names(cells))

    def fits(self, cells: Iterable[object]) -> bool:
        """Whether each required field has a name among these."""
        names = _simple_names(cells)
        wanted = ({simple(self.chosen[f])} if f in self.chosen else self._names[f] for f in self.required)
        return bool(self._known & names) and all(names & others for others in wanted)

    def match(self, columns: Sequence[str], row: int | None) -> dict[str, str]:
        """Each field's column: the chosen one, or else the one with its own name, or else with one of its others."""
        found = {}
        for field, name in self.chosen.items():
            if same := [c for c in columns if c == name] or [c for c in columns if simple(c) == simple(name)]:
                found[field] = _only(field, same, row)
        for field, names in self._names.items():
            if field in found:
                continue
            usual = [c for c in columns if simple(c) in names and c not in found.values()]
            # One --column serves all files of a command, so some may lack that column. But another never takes its
            # place, except for the id, which a corpus and its outputs often name differently.
            if field in self.chosen and field != "id" and (usual or field in self.required):
                wanted = self.chosen[field]
                raise RowError(row, f"--column {field}={wanted} names none of the columns {listing(columns)}")
            if usual:
                found[field] = _only(field, [c for c in usual if simple(c) == simple(field)] or usual, row)
            elif field in self.required:
                raise RowError(row, f"there is no {field!r} among {listing(columns) or 'its columns'}. {hint(field)}")
        return found


def _simple_names(cells: Iterable[object]) -> set[str]:
    return {simple(cell) for cell in cells if isinstance(cell, str) and len(cell) < 200}


def hint(field: str) -> str:
    return f"Name its column with --column {field}=NAME"


def _only(field: str, columns: Sequence[str], row: int | None) -> str:
    if len(columns) > 1:
        raise RowError(row, f"the {field} could be any of {listing(columns)}. {hint(field)}")
    return columns[0]
