"""Job arrays and merging."""

import pytest

import cofactbench
from cofactbench import CofactError
from cofactbench.shards import merge
from run_kit import QUICK, as_arguments, command, rows, write_rows

SETTINGS = QUICK | {"dda": False, "ict.steps": 2}


@pytest.mark.parametrize("numbers", [(1, 2, 3), (2, 0, 1)])
def test_merged_shards_equal_the_whole_run_and_train_once(flags, work, tmp_path, numbers):
    mine = write_rows(tmp_path / "o.jsonl", [{"id": row["id"], "summary": "Paris"} for row in rows(5, "test")[1:]])
    systems = f"cofactsum,mine={mine}"
    shards = [cofactbench.run(systems, **flags, settings=SETTINGS, shard=f"{number}/3") for number in numbers]
    assert work["Summarizing with cofactsum"] == 5 and len(list((flags["store"] / "parts").glob("*/"))) == 1
    assert all(" of 3 only" in shard.render() for shard in shards)
    assert command("merge", "--store", flags["store"]) == 0
    merged = cofactbench.table(store=flags["store"])
    work.clear()
    whole = cofactbench.run(systems, **flags, settings=SETTINGS)
    assert work == {} and merged.record == cofactbench.table(store=flags["store"]).record
    assert merged.samples.equals(whole.samples) and merge(store=flags["store"]) == []
    assert cofactbench.run(systems, **flags | {"store": tmp_path / "2"}, settings=SETTINGS).means.equals(merged.means)


def test_shards_of_separate_stores_merge_with_their_trained_parts(flags, work, tmp_path):
    for number in (1, 2):
        cofactbench.run(
            "cofactsum", **flags | {"store": tmp_path / str(number)}, settings=SETTINGS, shard=f"{number}/2"
        )
    assert merge(tmp_path / "1", tmp_path / "2", store=flags["store"]) == [1]
    work.clear()
    cofactbench.run("cofactsum", **flags, settings=SETTINGS | {"alpha": 0.2})
    assert "Training ict" not in work and "Summarizing with backbone" not in work


def test_a_missing_shard_or_one_of_other_settings_is_named_and_makes_no_run(flags):
    cofactbench.run("backbone", **flags, settings=QUICK, shard="1/2")
    with pytest.raises(CofactError, match="lacks shard 2 of 2"):
        merge(store=flags["store"])
    cofactbench.run("backbone", **flags, settings=QUICK | {"num_beams": 3}, shard="2/2")
    with pytest.raises(CofactError, match="same settings"):
        merge(store=flags["store"])
    with pytest.raises(CofactError, match="no finished run"):
        cofactbench.table(store=flags["store"])


@pytest.mark.parametrize(("shard", "message"), [("3/2", "I/N"), ("0/0", "I/N"), ("2", "I/N"), ("1/6", "only 5")])
def test_a_bad_shard_is_refused(flags, shard, message):
    assert message in command("run", "--system", "backbone", *as_arguments(flags), "--shard", shard)


def test_merging_a_folder_with_no_store_is_refused(tmp_path):
    assert "no store" in command("merge", tmp_path / "typo", "--store", tmp_path / "new")
    assert not list(tmp_path.iterdir())


def test_an_earlier_full_set_does_not_hide_a_missing_shard(flags):
    for shard in ("1/2", "2/2"):
        cofactbench.run("backbone", **flags, settings=QUICK, shard=shard)
    cofactbench.run("backbone", **flags, settings=QUICK | {"num_beams": 3}, shard="1/2")
    with pytest.raises(CofactError, match="lacks shard 2 of 2"):
        merge(store=flags["store"])
    cofactbench.run("backbone", **flags, settings=QUICK | {"num_beams": 3}, shard="2/2")
    assert merge(store=flags["store"]) == [2]
    assert cofactbench.table(store=flags["store"]).record["rows"][0]["settings"]["num_beams"] == 3


def test_a_shard_takes_what_the_store_around_it_has_and_is_whole_without_it(flags, work, tmp_path):
    whole = cofactbench.run("backbone", **flags, settings=QUICK)
    before = (flags["store"] / "store.sqlite").read_bytes()
    work.clear()
    for shard in ("1/2", "2/2"):
        cofactbench.run("backbone", **flags, settings=QUICK, shard=shard)
    assert work == {} and (flags["store"] / "store.sqlite").read_bytes() == before
    merge(*flags["store"].glob("shard-*"), store=tmp_path / "other")
    assert cofactbench.table(store=tmp_path / "other").samples.equals(whole.samples)
