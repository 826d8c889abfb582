"""Folders of splits, the bundled sample, and the Hub's datasets from a stand-in cache."""

import socket
from importlib.metadata import entry_points

import datasets
import huggingface_hub
import pandas as pd
import pytest

from cofactbench import CofactError, Example
from cofactbench.cli.slips import refuse_slips
from cofactbench.data import has_split, load_split, without_overlap
from cofactbench.data.builtin import CNNDM, SAMPLE, XSUM


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize("name", ["validation.csv", "val.tsv", "Valid.CSV", "dev.csv", "news_dev.csv", "data/dev.csv"])
def test_usual_names_of_a_split(tmp_path, name):
    fill(tmp_path, {name: "text\nRain", "._dev.csv": "x", "dev_outputs.csv": "x", "dev.hypo": "x", "latest.csv": "x"})
    assert load_split(tmp_path, "validation") == [Example("1", "Rain")]
    assert not has_split(tmp_path, "test")
    with pytest.raises(CofactError, match=r"no 'train' split. Looked for a file named train.*\.jsonl"):
        load_split(tmp_path, "train")


def test_line_aligned_files(tmp_path):
    fill(tmp_path, {"test.source": '["A"]\tB\n\nC\tD\n\n', "test.target": "a\nb\n\n"})
    assert load_split(tmp_path, "test") == [Example("1", '["A"]\tB', "a"), Example("2", "", "b"), Example("3", "C\tD")]
    fill(tmp_path, {"test.source": "A\n" * 500, "test.target": "a\n" * 499})
    with pytest.raises(CofactError, match=r"test.source has 500 lines and .*test.target has 499"):
        load_split(tmp_path, "test")


def test_one_file_is_for_evaluation_only(tmp_path):
    path = fill(tmp_path, {"news.txt": "Rain\n\n"}) / "news.txt"
    assert load_split(path, "test") == load_split(path, "validation") == [Example("1", "Rain")]
    assert (has_split(path, "test"), has_split(path, "train")) == (True, False)
    with pytest.raises(CofactError, match="evaluation only"):
        load_split(path, "train")
    with pytest.raises(CofactError, match="absent: there is no such file or folder"):
        has_split(tmp_path / "absent", "test")


def test_two_files_for_a_split_are_ambiguous(tmp_path):
    with pytest.raises(CofactError, match=r"'test.csv', 'test.jsonl'"):
        load_split(fill(tmp_path, {"test.csv": "", "test.jsonl": ""}), "test")


def test_shards_are_read_in_order_and_must_all_be_there(tmp_path):
    pd.DataFrame({"text": ["B"]}).to_parquet(tmp_path / "test-00001-of-00002.parquet")
    with pytest.raises(CofactError, match="1 files of the 'test' split, which has 2"):
        load_split(tmp_path, "test")
    pd.DataFrame({"text": ["A"]}).to_parquet(tmp_path / "test-00000-of-00002.parquet")
    assert load_split(tmp_path, "test") == [Example("1", "A"), Example("2", "B")]


def test_one_shard_may_be_named_alone(tmp_path):
    (shard := tmp_path / "test-00000-of-00002.csv").write_text("document\nRain.\n")
    assert [example.document for example in load_split(shard, "test")] == ["Rain."]


def test_saved_datasets(tmp_path):
    split = datasets.Dataset.from_dict({"id": [7], "article": ["Rain"], "highlights": [["a", "b"]]})
    datasets.DatasetDict(train=split, test=split).save_to_disk(tmp_path)
    expected = [Example("7", "Rain", "a", ("b",))]
    assert load_split(tmp_path, "train") == load_split(tmp_path / "test", "test") == expected
    assert not has_split(tmp_path / "test", "train")


def test_the_sample():
    train, validation, test = (SAMPLE.load(split) for split in ("train", "validation", "test"))
    assert (len(train), len(validation), len(test)) == (32, 8, 12)
    assert without_overlap(train, [*validation, *test])[1] == 0
    assert all(90 <= len(e.document.split()) <= 170 and e.reference for e in (*train, *validation, *test))


def test_the_entry_points():
    points = entry_points(group="cofactbench.datasets")
    assert [points[name].load() for name in ("sample", "xsum", "cnndm")] == [SAMPLE, XSUM, CNNDM]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache of datasets, and a failed test on any use of the network."""
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("used the network"))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("used the network"))
    return tmp_path / "cache"


@pytest.mark.parametrize(
    ("dataset", "owner", "name", "config", "header"),
    [
        (XSUM, "EdinburghNLP", "xsum", "default", "document,summary,id"),
        (CNNDM, "abisee", "cnn_dailymail", "3.0.0", "article,highlights,id"),
    ],
)
def test_cached_hub_data_needs_no_network(tmp_path, cache, dataset, owner, name, config, header):
    card = f"---\nconfigs:\n- config_name: {config}\n  data_files:\n  - split: test\n    path: test.csv\n---\n"
    datasets.load_dataset(str(fill(tmp_path / name, {"README.md": card, "test.csv": f"{header}\nD,R,x\n"})), config)
    (cache / name).rename(cache / f"{owner}___{name}")  # where a download from the Hub would be
    assert dataset.load("test") == [Example("x", "D", "R")]
    assert not datasets.config.HF_HUB_OFFLINE
    assert not has_split(f"hub:{owner}/{name}:{config}", "train")
    with pytest.raises(CofactError, match="no 'train' split"):
        dataset.load("train")


def test_data_that_is_not_cached_is_downloaded(cache, monkeypatch):
    load_dataset = datasets.load_dataset

    def hub(name, config):
        if datasets.config.HF_HUB_OFFLINE:
            return load_dataset(name, config)
        return {"dev": datasets.Dataset.from_dict({"text": [f"{name} {config}"]})}

    monkeypatch.setattr(huggingface_hub, "dataset_info", lambda name, timeout: None)
    monkeypatch.setattr(datasets, "load_dataset", hub)
    assert load_split("hub:me/news:v2", "validation") == [Example("1", "me/news v2")]


def test_an_unreachable_hub_names_the_flag(cache, monkeypatch):
    def refuse(name, timeout):
        raise ConnectionError("No route")

    monkeypatch.setattr(huggingface_hub, "dataset_info", refuse)
    with pytest.raises(CofactError, match=r"'EdinburghNLP/xsum'.*No route.*--data"):
        XSUM.load("test")


@pytest.mark.parametrize(
    ("data", "files"),
    [
        ("", ["val.src", "val.tgt"]),
        ("", ["data/xsum_train.jsonl.gz"]),
        ("", ["hard.csv"]),
        ("", ["xsum/test.jsonl", "cnndm/train.source"]),
        ("", ["test.csv", "test.jsonl"]),
        ("", ["test/a.arrow", "test/state.json"]),
        ("a.source", ["a.source", "a.target"]),
    ],
)
def test_no_output_replaces_a_file_of_any_split(tmp_path, data, files):
    for file in (tmp_path / name for name in [*files, "out/test.csv"]):
        file.parent.mkdir(exist_ok=True)
        file.touch()
    given = {"data": str(tmp_path / data), "split": "hard"}
    refuse_slips(given | {"output": tmp_path / "out/test.csv"})
    for name in files:
        with pytest.raises(CofactError, match="would replace an input"):
            refuse_slips(given | {"output": tmp_path / name})
