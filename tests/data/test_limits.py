"""Small files that unpack to more than the limits allow."""

import gzip
from zipfile import ZipFile

import pandas as pd
import pytest
from openpyxl import Workbook

from cofactbench import CofactError
from cofactbench.data import read_examples


def sheet(path, rows):
    """A workbook whose sheet has these rows of XML."""
    Workbook().save(path.with_name("empty.xlsx"))
    with ZipFile(path.with_name("empty.xlsx")) as empty, ZipFile(path, "w") as book:
        for name in empty.namelist():
            book.writestr(
                name,
                empty.read(name)
                .replace(b"<sheetData />", b"<sheetData></sheetData>")
                .replace(b"<sheetData>", f"<sheetData>{rows}".encode()),
            )


FILES = {
    "wide.xlsx": (
        lambda path: sheet(path, "".join(f'<row r="{n}"><c r="XFD{n}"><v>1</v></c></row>' for n in range(1, 3000))),
        "more than 25,000,000 cells",
    ),
    "tall.xlsx": (lambda path: sheet(path, f'<row r="{10**12}"/>'), "more than 1,048,576 rows"),
    "blank.csv.gz": (lambda path: path.write_bytes(gzip.compress(b"\n" * 2**20) * 4096), "1,048,576 empty lines"),
    "line.csv.gz": (lambda path: path.write_bytes(gzip.compress(b"a" * 2**20) * 8192), "20,000,000 characters"),
    "cell.tsv.gz": (
        lambda path: path.write_bytes(gzip.compress(b"id\ttext\n1\t" + b"a" * 2**20 + b"\n") * 8192),
        "1,000,000 characters",
    ),
    "row.parquet": (lambda path: pd.DataFrame({"text": ["a" * 21_000_000]}).to_parquet(path), "20,000,000 bytes"),
}


@pytest.mark.parametrize("name", FILES)
def test_oversized_files_are_refused(tmp_path, name):
    write, limit = FILES[name]
    write(tmp_path / name)
    with pytest.raises(CofactError, match=f"{name}.*{limit}"):
        read_examples(tmp_path / name)
