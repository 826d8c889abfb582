"""The store remembers a training set's key, and never for other data."""

import os
from contextlib import closing

import pytest

from cofactbench import CofactError, Store, digest
from cofactbench import corpus as module
from cofactbench.options import parse_options
from run_kit import rows, write_corpus, write_rows


@pytest.fixture
def corpus(tmp_path):
    write_corpus(tmp_path / "data")
    with closing(Store(tmp_path / "store")) as store:
        yield lambda **flags: module.corpora(parse_options(data=tmp_path / "data", **flags), store)[0]


def written_out(corpus):
    return digest([digest(example.document, example.reference) for example in corpus.train]), len(corpus.train)


def test_a_second_run_reads_no_split(corpus, monkeypatch):
    first = corpus()
    expected = (*written_out(first), 20)
    assert (first.train_key, first.train_size, first.size("train")) == expected
    monkeypatch.delattr(module.Corpus, "split")
    second = corpus(limit=2, seed=3)
    assert (second.train_key, second.train_size, second.size("train")) == expected


@pytest.mark.parametrize("change", ["same size and time", "leak", "other split", "limit", "column"])
def test_whatever_changes_the_training_set_changes_the_key(corpus, tmp_path, change):
    train, flags = tmp_path / "data/train.jsonl", {}
    write_rows(tmp_path / "data/extra.jsonl", rows(2, "train"))
    before, stat = corpus().train_key, train.stat()
    if change == "same size and time":
        while train.stat().st_ctime_ns == stat.st_ctime_ns:
            train.write_text(train.read_text().replace("Paris", "Leeds"))
        os.utime(train, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    elif change == "leak":
        write_rows(tmp_path / "data/test.jsonl", rows(2, "train"))
    else:
        flags = {"other split": {"split": "extra"}, "limit": {"train_limit": 5}}.get(
            change, {"column": ["document=reference", "reference=document"]}
        )
    changed = corpus(**flags)
    assert before != changed.train_key and (changed.train_key, changed.train_size) == written_out(changed)


def test_data_that_changes_after_its_key_was_taken_is_not_trained_on(corpus, tmp_path):
    later = corpus()
    assert corpus().train_key == later.train_key
    write_rows(tmp_path / "data/train.jsonl", rows(9, "new"))
    with pytest.raises(CofactError, match="changed just now"):
        _ = later.train
