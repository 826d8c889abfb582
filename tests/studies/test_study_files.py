import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cofactbench import CofactError, registry
from cofactbench.studies import planned_study
from cofactbench.studies.reading import parse_study, read_study
from cofactbench.studies.schema import MAX_CELLS, Part, Study, Variant
from cofactbench.studies.variants import cells

CLEAN = """
datasets = ["xsum"]
train_limit = 8
seeds = [0, 1]
[variants.few]
system = "cofactsum"
settings = { ict = { steps = 2 } }
grid = { num_beams = [1, 2] }
[tables.main]
systems = ["backbone", "few"]
limit = 5
"""


def meaning(text):
    file = parse_study(text)
    return file.study.model_dump(exclude={"variants", "tables"}), file.parts, cells("few", file)


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ('datasets = ["xsum"]', 'dataset = "xsum"'),
        ("train_limit = 8", 'Train-Limit = "8"'),
        ("train_limit = 8", '"train limit" = 8.0'),
        ("seeds = [0, 1]", 'seed = "0, 1"'),
        ("[variants.few]", "[Variant.few]"),
        ("[variants.few]", '[[variants]]\nname = "few"'),
        ('"cofactsum"', '"CoFactSum"'),
        ("settings = { ict = { steps = 2 } }", "ict.steps = 2"),
        ("settings = { ict = { steps = 2 } }", '"ICT.Steps" = 2'),
        ("settings = { ict = { steps = 2 } }", "set.cofactsum.ict.steps = 2"),
        ("grid = { num_beams = [1, 2] }", "[variants.few.grid]\nnum-beams = [\n  1,\n  2,  # wide\n]"),
        ("[tables.main]", '[[table]]\nName = "main"'),
        ('systems = ["backbone", "few"]', 'system = "backbone, few"'),
        ("limit = 5", "limit.Default = 5"),
    ],
)
def test_other_ways_of_typing_mean_the_same(clean, typed):
    assert clean in CLEAN
    assert meaning(CLEAN.replace(clean, typed)) == meaning(CLEAN)


def test_windows_saves_it_with_a_mark_and_other_line_ends(tmp_path):
    (tmp_path / "a.toml").write_text(CLEAN, "utf-8-sig", newline="\r\n")
    assert read_study(tmp_path / "a.toml").study == parse_study(CLEAN).study
    (tmp_path / "a.toml").write_text(CLEAN, "utf-16")
    with pytest.raises(CofactError, match="Save it as UTF-8"):
        read_study(tmp_path / "a.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("limt = 3", "my.toml: Unknown key 'limt'. Did you mean 'limit'"),
        ("[tables.a]\ncaptoin = ''", "at tables.a: Unknown key 'captoin'. Did you mean 'caption'"),
        ("[tables.a]\nkind = 'pairwize'", "at tables.a.kind: Unknown value 'pairwize'. Did you mean 'pairwise'"),
        ("[tables.a]\nmargin = 0.1", "at tables.a: 'margin' needs kind = \"pairwise\""),
        ("[tables.'a b']\nlimit = 0", 'at tables."a b".limit: Input should be greater than 0, and is 0'),
        ("limit = true", "at limit: it must be a number"),
        ("limit.xsun = 3\nsystems = 'opening'", "Unknown dataset in the limit 'xsun'. Did you mean 'xsum'"),
        ("seeds = 3", "write seeds as a list"),
        ("dataset = 'a'\ndatasets = 'b'", "'datasets' repeats the key"),
        ("store = '/tmp'", "Use --store on the command line"),
        ("tables = 3", "at tables: Input should be a valid dictionary"),
        ("[tables]\ncaption = 'x'", "at tables.caption: it must be a [section]"),
        ("[tables.a]\n[tables.b]\nlike = 'aa'", "at tables.b.like: Unknown earlier table or figure 'aa'. Did you mean"),
        ("[tables.a]\n[figures.a]", "at figures.a: A table has this name too"),
        ("[tables.a]", "at tables.a: It has no rows"),
        ("[tables.a]\nsystems = ['openin']", "at tables.a: Unknown system or variant 'openin'. Did you mean 'opening'"),
        ("[tables.a]\nsystems = 'opening'\nmetrics = 'suport'", "at tables.a: Unknown metric 'suport'. Did you mean"),
        ("systems = 'opening'\nbaseline = 'opning'", "Unknown baseline 'opning'. Did you mean 'opening'"),
        ("systems = 'opening'\navg = 'qagz'", "Unknown metric 'qagz'. Did you mean 'qags'"),
        ("systems = 'opening'\n[settings]\nwrds = 1", "at settings: Unknown setting 'wrds'. Did you mean 'words'"),
        ("[variants.v]\nsytem = 'opening'", "at variants.v: Unknown key 'sytem'. Did you mean 'system'"),
        ("[variants.v]\nwords = 2", "at variants.v: It needs a system"),
        ("[variants.opening]\nwrds = 2", "at variants.opening: Unknown setting 'wrds'. Did you mean 'words'"),
        ("[variants.opening]\nnested.stpes = 2", "Did you mean 'nested.steps'"),
        ("[variants.opening]\nwords = 'many'", "at variants.opening: The setting opening.words=many is not valid"),
        ("[variants.opening]\nwords = [1, 2]", "write grid.words = [...]"),
        ("[variants.opening]\ngird.words = [1, 2]", "Did you mean 'grid'"),
        ("[variants.opening]\ngrid.words = [1, 1]", "at variants.opening.grid: words has the value 1 twice"),
        ("[variants.opening]\ngrid.words = []", "words has no values"),
        ("[variants.opening]\nwords = 1\ngrid.words = [2]", "both set and in the grid"),
        ("[variants.v]\nfile = 'a.txt'\nwords = 1", "so no 'words'"),
        ("[variants.v]\nfile = 'absent.txt'", "absent.txt: there is no such file"),
        ("[figures.f]\nsystems = 'opening'", "at figures.f: A sweep takes variants with a grid over one number"),
        ("[tables.a]\nsystems = 'opening'\nkind = 'pairwise'", "needs a baseline and at least one more row"),
        ("[tables.a]\nsystems = 'opening,ending'\nkind = 'case'\nid = 99", "None of its examples has the id '99'"),
        ("title = “A”", "(at line 3, column 9): 'title = “A”'. Use straight quotes"),
        ('trained = "\\u0000"', "U+0000"),
        ("systems = 'a=~no-such-user/a.txt'", "no such home folder"),
        ("split = test", "Put text in quotes"),
        ("split: test", "Write key = value"),
        ("[variants.opening]\nflag = False", "true and false in lower case"),
        ("[variants.opening]\nalpha = .5", "Write 0.5"),
        ("[variants.w/o DDA]", "Quote such a name"),
        ('trained = "C:\\models"', "single quotes"),
        ("limit = 1\nlimit = 2", "only once"),
    ],
)
def test_a_mistake_is_named_before_any_work(write, plugin, text, message):
    with pytest.raises(CofactError) as raised, planned_study(write(text), plugin=plugin):
        pass
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"[variants.opening]\ngrid.words = {list(range(MAX_CELLS + 1))}", f"the limit is {MAX_CELLS}"),
        ("[variants.opening.grid]\n" + "".join(f"k{n} = [0, 1]\n" for n in range(200)), "cells, and the limit"),
        (f"seeds = {list(range(900))}\n[variants.opening]\ngrid.words = [1, 2, 3]", "2,000 rows"),
        ("#" * 200_000, "100,000 characters"),
        ("a." * 40_000 + "a = 1", "1,000 dots"),
        ("a = " + "[" * 20_000 + "]" * 20_000, "nested more than"),
        ("settings." + "a." * 900 + "a = 1", "nested more than"),
    ],
    ids=range(7),
)
def test_a_study_past_a_limit_is_refused_quickly(write, plugin, text, message):
    start = time.process_time()
    with pytest.raises(CofactError, match=message), planned_study(write(text), plugin=plugin):
        pass
    assert time.process_time() - start < 5


def test_paths_are_relative_to_the_file(tmp_path, corpus, plugin):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "mine.txt").write_text("w1\n" * len(corpus))
    (tmp_path / "sub" / "a.toml").write_text("data = '../corpus.jsonl'\nsystems = 'mine=mine.txt'\nmetrics = 'brevity'")
    with planned_study("sub/a.toml", plugin=plugin) as plan:
        assert plan.plans["table-1"].rows[0].texts == ["w1"] * len(corpus)


KEYS = sorted({*Study.model_fields, *Part.model_fields, *Variant.model_fields, "name", "opening", "words", "a", ""})
SCALARS = st.sampled_from([0, 1, -1, 0.5, True, "", "a", "opening", "a,b", "a=b", "case", "sweep"]) | st.text(
    max_size=3
)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3)
)
SECTIONS = st.sampled_from(["", "[tables.a]", "[figures.b]", "[variants.opening]", "[[tables]]", "[settings]"])


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{toml(key)} = {toml(each)}" for key, each in value.items()) + "}"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value, ensure_ascii=False)


def read_or_refuse(text):
    try:
        file = parse_study(text, "my.toml")
        found = [cell for name in file.study.variants for cell in cells(name, file)]
    except CofactError as error:
        assert str(error).startswith("my.toml")
    else:
        assert all(part.kind for part in file.parts.values())
        assert len({cell.name for cell in found}) >= len(file.study.variants)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.tuples(SECTIONS, st.sampled_from(KEYS), VALUES), max_size=3))
def test_any_toml_is_read_or_refused_by_name(plugin, entries):
    registry.load_plugin(plugin)
    read_or_refuse("\n".join(f"{section}\n{toml(key)} = {toml(value)}" for section, key, value in entries))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.integers(0, len(CLEAN)), st.integers(0, 5), st.text("[]{}=.,\"'#\\\n s0é\0", max_size=3))
def test_any_slip_of_the_hand_is_read_or_refused_by_name(start, length, typed):
    read_or_refuse(CLEAN[:start] + typed + CLEAN[start + length :])


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.sets(st.integers(0, 99), min_size=1, max_size=9), st.sets(st.integers(0, 99), min_size=1, max_size=9))
def test_a_grid_has_each_combination_once(plugin, words, steps):
    registry.load_plugin(plugin)
    file = parse_study(f"[variants.opening.grid]\nwords = {list(words)}\nnested.steps = {list(steps)}")
    found = [(cell.settings["words"], cell.settings["nested.steps"]) for cell in cells("opening", file)]
    assert sorted(found) == sorted((a, b) for a in words for b in steps)
