"""Seeded properties of the reader and of subsets."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cofactbench import CofactError, Example
from cofactbench.data import read_examples, read_outputs, subset

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=40)
PIECES = [*"\"',;|\t\n\u2028=\\ é雨😀{}", "null", "N/A", "007", "summary", "Rain"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join).map(str.strip)
WRITERS = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "b.csv": lambda frame, path: frame.to_csv(path, sep=";", encoding="utf-8-sig", lineterminator="\r\n"),
    "a.tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "a.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True, force_ascii=False),
    "a.json": lambda frame, path: frame.to_json(path),
    "a.parquet": lambda frame, path: frame.to_parquet(path),
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@pytest.mark.parametrize("name", WRITERS)
@seeded
@given(rows=st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=4))
def test_what_pandas_writes_is_read_back(folder, name, rows):
    rows = [(f"0{position}", *row) for position, row in enumerate(rows)]
    WRITERS[name](pd.DataFrame(rows, columns=["id", "summary", "document"]), folder / name)
    assert [(output.id, output.summary, output.document) for output in read_outputs(folder / name)] == rows


@pytest.mark.parametrize("name", ["b.csv", "b.tsv", "b.jsonl", "b.txt", "b.source"])
@seeded
@given(pieces=st.lists(st.sampled_from([*PIECES, *"[]:\0\r", '"document"', '"id"', '{"text":', "text\n"]), max_size=20))
def test_any_text_gives_examples_or_a_message(folder, name, pieces):
    (folder / name).write_bytes("".join(pieces).encode())
    try:
        examples = read_examples(folder / name)
    except CofactError as error:
        assert name in str(error)
    else:
        assert examples
        assert all(isinstance(example.document, str) and example.id for example in examples)


@seeded
@given(order=st.permutations(range(30)), small=st.integers(1, 30), more=st.integers(0, 10))
def test_subsets_nest_and_ignore_order_and_ids(order, small, more):
    examples = [Example(str(number), f"Article {number}") for number in range(30)]
    shuffled = [Example(f"x{position}", f"Article {number}") for position, number in enumerate(order)]
    chosen = subset(shuffled, small)
    assert len(chosen) == small
    assert chosen == [example for example in shuffled if example in chosen]
    assert set(chosen) <= set(subset(shuffled, small + more))
    assert {example.document for example in chosen} == {example.document for example in subset(examples, small)}


def test_a_subset_is_spread_over_the_file():
    chosen = subset([Example(str(number), f"Article {number}") for number in range(2000)], 400)
    assert 170 < sum(int(example.id) < 1000 for example in chosen) < 230  # 200, within 3.4 standard deviations
    with pytest.raises(CofactError, match="1 or more"):
        subset(chosen, 0)
