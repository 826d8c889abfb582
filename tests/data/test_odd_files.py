"""Files that are damaged, or typed in more than one way."""

import json
import os
import subprocess
import sys
from pathlib import Path
from struct import pack
from unittest.mock import patch

import datasets
import pandas as pd
import pytest

import cofactbench
from cofactbench import CofactError, registry
from cofactbench.data import load_split, read_outputs
from cofactbench.labels import read_labels
from cofactbench.overrides import build_settings
from cofactbench.studies.reading import parse_study
from cofactbench_reports import ReportError, frame_table, render

SPELLINGS = ["CAFÉ", "café.", "ｃａｆé"]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def results():
    Path("a.csv").write_text("system,document,summary\nx,Rain fell.,Rain.\ny,Rain fell.,It fell.\n")
    return cofactbench.score("a.csv", metrics="length")


def test_some_seconds_of_fuzzing_find_nothing():
    fuzzer = [sys.executable, Path(__file__).parents[1] / "fuzz.py", "--seed", "0", "--cases", "60"]
    done = subprocess.run(fuzzer, capture_output=True, text=True)
    assert done.returncode == 0 and "0 findings of 0 kinds, 780 cases" in done.stdout, done.stdout + done.stderr


def test_a_saved_dataset_whose_text_lies_outside_its_file_is_refused():
    datasets.Dataset.from_dict({"document": ["Rain.", "Roads shut.", "Snow."]}).save_to_disk("test")
    file = next(Path("test").glob("*.arrow"))
    file.write_bytes(file.read_bytes().replace(pack("<3i", 5, 16, 21), pack("<3i", 5, 2**30, 21)))
    with pytest.raises(CofactError, match="test: it is damaged"):
        load_split("test", "test")


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_system_is_never_split_by_its_spelling(spelling):
    Path("a.csv").write_text(f"system,summary\ncafé,A\ncafe\u0301,B\n{spelling},C\n", "utf-8")
    with pytest.raises(CofactError, match=f"row 4: the system '{spelling}' is 'café' in an earlier row"):
        read_outputs("a.csv")


def test_labels_name_one_system_dataset_and_split_however_they_spell_it():
    rows = "".join(f"Rain.,A,1,{name},{name},{name}\n" for name in ["café", "cafe\u0301", *SPELLINGS])
    Path("a.csv").write_text(f"document,summary,label,system,dataset,split\n{rows}", "utf-8")
    assert {(row.system, row.dataset, row.split) for row in read_labels("a.csv")} == {("café",) * 3}


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("items", {"side": "b"}),
        ("items", {"item": []}),
        ("items", {"system": "\ud800"}),
        ("systems", {"name": {}}),
        ("systems", {"title": 0.5}),
    ],
)
def test_a_damaged_key_is_refused_by_name(results, part, change):
    key = json.loads(cofactbench.rating_pack(results, "pack", raters=1)[0].read_text())
    Path("a.csv").write_text(f"item,consistency\n{key['items'][0]['item']},tie\n")
    Path("KEY.JSON").write_text(json.dumps(key))
    assert cofactbench.human_tables("KEY.JSON", "a.csv")["consistency"].records[0]["ties"] == 1
    key[part][0] |= change
    Path("KEY.JSON").write_text(json.dumps(key))
    with pytest.raises(ReportError, match=r"Cannot read KEY\.JSON as the key"):
        cofactbench.human_tables("KEY.JSON", "a.csv")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"details":[{}]', '"details":[{"a":NaN}]', "expected value"),
        ('"settings":{}', '"settings":{"a":' + "[" * 600 + "]" * 600 + "}", "recursion limit"),
        ('"values":[1.0]', '"values":[1e308]', r"damaged at .*values\.0"),
        ('"format_version":1', '"format_version":"1"', "has format '1'"),
    ],
    ids=lambda text: text[:30],
)
def test_a_damaged_export_is_refused_by_name(results, old, new, message):
    file = cofactbench.export(results, "a.json")
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(CofactError, match=rf"a\.json.*{message}"):
        cofactbench.read_export(file)


def test_a_full_disk_leaves_no_half_pack(results):
    with patch("openpyxl.Workbook.save", side_effect=OSError("No space left")), pytest.raises(OSError, match="space"):
        cofactbench.rating_pack(results, "pack")
    assert not any(path.is_file() for path in Path("pack").rglob("*"))
    assert [path.is_file() for path in cofactbench.rating_pack(results, "pack")] == [True] * 7


def test_a_number_beyond_any_float_is_not_exported_again(results):
    file = cofactbench.export(results, "a.json")
    file.write_text(file.read_text().replace('"details":[{}]', '"details":[{"a":1e999}]'))
    with pytest.raises(CofactError, match="not finite"):
        cofactbench.export(cofactbench.read_export(file), "b.json")


def test_half_a_character_in_an_export_is_shown_as_a_sign(results):
    file = cofactbench.export(results, "a.json")
    file.write_text(file.read_text().replace('"x"', json.dumps("\ud800 😀 \\ud800 \udc00")))
    assert cofactbench.read_export(file).first.means["system"][0] == "\ufffd 😀 \\ud800 \ufffd"


def test_a_studys_numbers_may_be_quoted_and_must_fit_64_bits():
    assert parse_study('tables.a.reported = "4"').parts["a"].reported == 4
    with pytest.raises(CofactError, match="more than 64 bits"):
        parse_study(f"variants.lead.grid.sentences = [{10**400}]")


def test_a_setting_nested_without_end_is_refused():
    with pytest.raises(CofactError, match="nested more than"):
        build_settings("evaluate", registry.find("metric", "evaluate").settings_type, {"options": "[" * 5000})


def test_one_long_name_does_not_widen_every_line():
    frame = pd.DataFrame({"name": ["x" * 20_000], "summary": ["word " * 4000]})
    assert 40_000 < len(text := render(frame_table(frame))) < 1_000_000
    assert text.count("word") == 4000 and "x" * 20_000 in text


def test_a_file_whose_name_is_not_utf8_names_its_row_and_dataset():
    Path(name := os.fsdecode(b"caf\xe9.csv")).write_text("document,summary\nRain fell.,Rain.\n")
    means = cofactbench.score(name, data=name, metrics="length").means
    assert means[["system", "dataset", "mean"]].values.tolist() == [["caf\ufffd", "caf\ufffd", 1]]
