"""Every ordinary way of saving a table gives the same examples, or a message that names the cause."""

import gzip
import json
import os
import subprocess
import sys
import threading
from datetime import datetime
from zipfile import ZipFile

import pandas as pd
import pytest
from openpyxl import Workbook

from cofactbench import CofactError, Example
from cofactbench.data import ReadOptions, read_examples, read_outputs, read_records

ROWS = [
    {"id": "007", "document": 'Rain fell in Zürich, at last.\n"Good," said Ann; £5\twas lost.', "reference": "N/A"},
    {"id": "7", "document": "One\u2028line\x85only.", "reference": "null"},
    {"id": "1e3", "document": "=2+2 is the title.", "reference": "None"},
]
EXAMPLES = [Example(**row) for row in ROWS]
FRAME = pd.DataFrame(ROWS)
CSV = FRAME.to_csv(index=False)
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
BODY = CSV.split("\n", 1)[1]

FORMS = {
    "clean.csv": CSV,
    "UPPER.CSV": CSV,
    "bom.csv": "\ufeff" + CSV,
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "semicolons.csv": FRAME.to_csv(index=False, sep=";"),
    "hint.csv": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "loose-accents.csv": CSV.replace("ü", "u\u0308"),
    "pipes.csv": FRAME.to_csv(index=False, sep="|"),
    "index.csv": FRAME.to_csv(),
    "quoted.csv": FRAME.to_csv(index=False, quoting=1),
    "title.csv": "Document\nSaved in May, by Ann\n\n" + CSV,
    "empty-rows.csv": CSV + "\n,,\n  \n",
    "header-twice.csv": CSV + "id,document,reference\n",
    "other-names.csv": " Doc ID , ARTICLE ,Highlights\n" + BODY,
    "summary.csv": "id,text,summary\n" + BODY,
    "tabs.tsv": FRAME.to_csv(index=False, sep="\t"),
    "excel-text.txt": FRAME.to_csv(index=False, sep="\t"),
    "clean.jsonl": JSONL,
    "bom-and-blanks.jsonl": "\ufeff\n" + JSONL.replace("\n", "\r\n\r\n"),
    "lines.json": JSONL,
    "lines.txt": JSONL,
    "no-suffix": JSONL,
    "indented.jsonl": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "array.jsonl": json.dumps(ROWS),
    "array.json": json.dumps(ROWS, indent=2),
    "wrapped.json": json.dumps({"version": 2, "data": ROWS}),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    "by-id.json": FRAME.set_index("id").to_json(orient="index"),
    **{f"{o}.json": FRAME.to_json(orient=o) for o in ("columns", "index", "split", "table", "records")},
}


def save(tmp_path, name, content):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def workbook(tmp_path, **sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


@pytest.mark.parametrize("name", FORMS)
def test_text_forms_give_the_clean_result(tmp_path, name):
    assert read_examples(save(tmp_path, name, FORMS[name])) == EXAMPLES


def test_binary_forms_give_the_clean_result(tmp_path):
    FRAME.to_parquet(tmp_path / "a.parquet")
    FRAME.to_excel(tmp_path / "a.xlsx", startrow=2)
    save(tmp_path, "a.csv.gz", gzip.compress(CSV.encode()))
    save(tmp_path, "a.jsonl.gz", gzip.compress(JSONL.encode()))
    assert [read_examples(path) for path in tmp_path.iterdir()] == [EXAMPLES] * 4


def test_a_pipe_is_read_once(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=save, args=(tmp_path, "pipe", json.dumps(ROWS, indent=1)), daemon=True).start()
    assert read_examples(tmp_path / "pipe") == EXAMPLES


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_another_encoding_needs_the_flag(tmp_path, encoding, name):
    path = save(tmp_path, name, ("summary\nIt cost £5." if name == "a.csv" else "It cost £5.").encode(encoding))
    with pytest.raises(CofactError, match="--encoding"):
        read_outputs(path)
    assert read_outputs(path, ReadOptions(encoding))[0].summary == "It cost £5."


@pytest.mark.parametrize("summaries", [['"Shut" it is.', "Open."], ['"It is shut', 'It is "open', 'It is 5"']])
def test_quotes_in_unquoted_tsv_are_text(tmp_path, summaries):
    for chosen in (summaries, [summaries[0], summaries[-1]]):
        path = save(tmp_path, "a.tsv", "id\tsummary\n" + "".join(f"{i}\t{s}\n" for i, s in enumerate(chosen)))
        assert [output.summary for output in read_outputs(path)] == chosen


def test_the_sheet_with_the_columns_is_read_below_its_title(tmp_path):
    rows = [
        ["Summary"],
        [],
        ["note", "summary"],
        ["a", "One_x000D_\ntwo"],
        ["b", 7],
        ["c"],
        ["d", datetime(2020, 1, 2)],
    ]
    path = workbook(tmp_path, About=[["Made by Ann"]], Data=rows)
    assert [output.summary for output in read_outputs(path)] == ["One\ntwo", "7", "", "2020-01-02"]


def test_two_fitting_sheets_are_ambiguous(tmp_path):
    with pytest.raises(CofactError, match="'train', 'test'"):
        read_examples(workbook(tmp_path, train=[["text"], ["a"]], test=[["text"], ["b"]]))


def test_records_keep_rows_lists_and_objects(tmp_path):
    row = '{"Label": 1, "ok": true, "none": NaN, "scores": {"qags": 0.50}, "tags": [{"label": 2}]}'
    for text, numbers in ((f"{row}\n\n{row}\n", [1, 3]), (row, [1])):
        records = list(read_records(save(tmp_path, "a.jsonl", text), {"label": (), "score": ()}, required=["label"]))
        assert [record.row for record in records] == numbers
        assert records[0].values == {"label": "1"}
        assert records[0].extra == {"ok": "true", "none": None, "scores": {"qags": "0.50"}, "tags": [{"label": "2"}]}


REFUSED = {
    "empty.csv": ("", ": it has no rows"),
    "header.csv": ("id,document\n", ": it has no rows"),
    "empty.json": ("[]", ": it has no rows"),
    "no-header.csv": ("1,Rain fell.\n", ", row 1: there is no 'document' among '1', 'Rain fell.'.*--column document="),
    "no-header.txt": ("1\tRain fell.\n2\tSnow fell.\n", ", row 1: there is no 'document'"),
    "comma.csv": ("id,document\n1,Rain\n2,Rain, then snow\n", ", row 3: the header has 2 cells and this row has 3"),
    "cut.csv": ("id,document\n1,Rain\n2", ", row 3: the header has 2 cells and this row has 1"),
    "open-quote.csv": ('id,document\n1,"Rain\n2,Snow\n', ", row 2: a quotation mark"),
    "twice.csv": ("document,document\na,b\n", ", row 1: .*'document', 'document'"),
    "rivals.csv": ("source,text\nBBC,Rain\n", ", row 1: the document could be any of 'source', 'text'"),
    "repeat.csv": ("id,document\n7,a\n8,b\n7,c\n", ", row 4: the id '7' is repeated from row 2"),
    "cut.jsonl": ('{"document": "a"}\n{"document": "b\n', ", row 2: it is not valid JSON"),
    "python.jsonl": ("{'document': 'a'}\n", ", row 1: it is not valid JSON near"),
    "key.jsonl": ('{"document": "a"}\n{"id": "b"}\n', ", row 2: there is no 'document'"),
    "key-twice.jsonl": ('{"document": "a", "document": "b"}', ", row 1: the key 'document' is repeated"),
    "object.jsonl": ('{"id": "1", "document": {"a": "b"}}', ", row 1: the document must be a text"),
    "half.jsonl": ('{"document": "a\\ud83d"}', ", row 1: a text holds half a character"),
    "splits.json": ('{"train": [{"text": "a"}], "test": [{"text": "b"}]}', ": .*'train', 'test'"),
    "lengths.json": ('{"text": ["a", "b"], "summary": ["c"]}', ": .*2 in 'text', 1 in 'summary'"),
    "deep.jsonl": ('{"document": "a", "x": ' + "[" * 40 + "]" * 40 + "}", ", row 1: .*nested more than 32"),
    "deeper.json": ("[" * 200_000, ", row 1: .*nested more than 32"),
    "long.jsonl": (json.dumps({"document": "a" * 1_000_001}), ", row 1: .*more than 1,000,000 characters"),
    "long.csv": ("document\n" + "a" * 1_000_001, ", row 2: .*more than 1,000,000 characters"),
    "wide.csv": ("document" + "," * 30_000, ", row 1: .*more than 20,000 cells"),
    "text.xlsx": ("id,document", ": it is damaged"),
    "text.parquet": ("id,document", ": it is damaged"),
    "text.jsonl.gz": ("{}", ": it cannot be read"),
    "frame.pkl": ("", ": .pkl files are not read"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_errors_name_the_file_the_row_and_the_cause(tmp_path, name):
    content, message = REFUSED[name]
    with pytest.raises(CofactError, match=name + message):
        read_examples(save(tmp_path, name, content))


def test_a_damaged_workbook_prints_nothing(tmp_path, capsys):
    FRAME.to_excel(tmp_path / "whole.xlsx")
    with ZipFile(tmp_path / "whole.xlsx") as whole, ZipFile(tmp_path / "a.xlsx", "w") as damaged:
        for name in whole.namelist():
            damaged.writestr(name, whole.read(name).replace(b'name="Normal" xfId="0"', b'name="Normal" xfId="9"'))
    with pytest.raises(CofactError, match="it is damaged"):
        read_examples(tmp_path / "a.xlsx")
    assert capsys.readouterr().out == ""


def test_a_100000_word_article_is_read(tmp_path):
    article = " ".join(["words"] * 100_000)
    assert read_examples(save(tmp_path, "a.csv", f"document\n{article}\n"))[0].document == article


def test_json_lines_need_no_heavy_library():
    code = (
        "import sys; from cofactbench.data.builtin import SAMPLE; SAMPLE.load('test');"
        "print({'pandas', 'datasets', 'openpyxl', 'pyarrow', 'numpy', 'torch'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
