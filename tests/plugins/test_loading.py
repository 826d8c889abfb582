"""Broken, repeated and edited plugins."""

import sys
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest

import cofactbench
from cofactbench import CofactError, IncompleteRunError, registry


def constant(value, name="mine"):
    return f"@metric({name!r})\ndef mine(samples):\n    return [{value}] * len(samples)\n"


def means(plugins, metrics="mine"):
    texts = {"summaries": ["Rain fell.", "Fog."], "documents": ["Rain.", "Fog."]}
    return list(cofactbench.score(**texts, plugin=plugins, metrics=metrics).means["mean"])


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero (broken.py, line 5)"),
        ("def (", "(broken.py, line 5)"),
        ("raise SystemExit(3)", "SystemExit"),
        ("metric('QAGS')(len)", "is built in"),
        ("metric('a,b')(len)", "needs a name without"),
        ("metric(len)", "needs a name"),
        ("metric('x', higher_is_beter=False)", "Did you mean 'higher_is_better'"),
    ],
)
def test_a_file_that_raises_is_named_and_the_rest_works(plugin, caplog, ending, cause):
    files = [plugin(constant(1)), plugin(constant(2, "half") + ending, "broken.py")]
    assert means(files) == [1]
    assert "The plugin broken.py failed to load" in caplog.text
    assert cause in caplog.text
    assert "half" not in registry.names("metric")


@pytest.mark.parametrize(
    ("returned", "cause"),
    [
        ("[1]", "'bad' returned 1 scores for 2 samples"),
        ("0.5", "'bad' returned a float, not a list"),
        ("[float('nan'), 1]", "no finite number"),
        ("['0.5', '1']", "no finite number"),
        ("[Score(1, {1j})] * 2", "evidence that is not JSON"),
        ("[][0]", r"'bad' failed: IndexError.*bad\.py, line 4"),
    ],
)
def test_a_metric_that_fails_is_named_and_the_rest_works(plugin, returned, cause):
    files = [plugin(f"@metric('bad')\ndef bad(samples):\n    return {returned}", "bad.py"), plugin(constant(1))]
    with pytest.raises(IncompleteRunError, match=cause) as raised:
        means(files, "bad,mine")
    assert raised.value.results.means[["metric", "mean"]].values.tolist() == [["mine", 1]]


@pytest.mark.parametrize(
    "returned", ["numpy.array([0.25, 0.75], 'float32')", "[numpy.int64(0), numpy.True_]", "torch.tensor([0.25, 0.75])"]
)
def test_numpy_and_torch_scalars_are_scores(plugin, returned):
    assert means(plugin(f"import numpy, torch\nmetric('mine')(lambda samples: {returned})")) == [0.5]


def test_a_file_given_twice_is_named_and_runs_once(plugin, caplog):
    caplog.set_level("INFO", "cofactbench")
    file = plugin(constant(1) + "with open('log', 'a') as log: log.write('x')")
    assert means([file, Path(file).resolve()]) == [1]
    assert Path("log").read_text() == "x"
    assert "plugin.py is already loaded" in caplog.text


def test_an_edited_metric_is_computed_again_and_an_unchanged_one_is_not(plugin):
    counted = "@metric('mine')\ndef mine(samples):\n    open('called', 'x').close()\n    return [1] * len(samples)"
    assert means(plugin(counted)) == [1]
    assert means(plugin(constant(2))) == [2]
    assert means(plugin(constant(3))) == [3]  # the same size, in the same second
    assert means(plugin(counted)) == [1]  # a second call would raise


def test_a_sweep_is_not_answered_from_the_store(monkeypatch):
    for value in (1, 2):
        cofactbench.metric("mine")(lambda samples, value=value: [value] * len(samples))
        assert means([]) == [value]
    monkeypatch.setitem(sys.modules, "__main__", registry)
    hashes = []
    for argument in "121":
        monkeypatch.setattr(sys, "argv", ["script.py", argument])
        hashes.append(registry._code_hash("__main__"))
    assert hashes[0] == hashes[2] != hashes[1]


def test_an_edited_system_summarizes_again(plugin):
    for text in ("One.", "Two."):
        file = plugin(f"@system('mine')\ndef mine(examples):\n    return [{text!r}] * len(examples)")
        assert set(cofactbench.run("mine", plugin=file, metrics="length").samples["summary"]) == {text}


@pytest.mark.parametrize("edited", [constant(2) + "1 / 0", constant(2, "renamed")])
def test_the_old_text_never_answers_for_an_edited_file(plugin, edited):
    assert means(plugin(constant(1))) == [1]
    with pytest.raises(CofactError, match="Unknown metric 'mine'"):
        means(plugin(edited))


def test_of_two_files_with_one_name_the_one_named_last_holds(plugin, caplog):
    one, two = plugin(constant(1), "one.py"), plugin(constant(2), "two.py")
    assert [means(files) for files in ([one, two], one, two)] == [[2], [1], [2]]
    assert "two.py replaces that of" in caplog.text


def test_tables_print_only_bounded_scores_times_100(plugin):
    file = plugin("metric('count')(lambda s: [23] * len(s))\nmetric('share', bounds=(0, 1))(lambda s: [0.5] * len(s))")
    table = cofactbench.score(summaries=["Fog."], documents=["Fog."], plugin=file, metrics="count,share").render()
    assert ("23.00" in table, "50.00" in table) == (True, True)


@pytest.fixture
def installed(monkeypatch):
    """Adds an entry point, ahead of ours and behind them."""
    real = registry.entry_points

    def add(name, target):
        points = [EntryPoint(name, target, "cofactbench.metrics")]
        monkeypatch.setattr(registry, "entry_points", lambda group: [*points, *real(group=group), *points])
        registry._installed.cache_clear()

    yield add
    registry._installed.cache_clear()


@pytest.mark.parametrize(("target", "cause"), [("no_such_module:x", "failed to load"), ("math:sqrt", "Decorate it")])
def test_a_broken_entry_point_is_named_and_the_rest_works(installed, target, cause):
    installed("theirs", target)
    with pytest.raises(CofactError, match=cause):
        means([], "theirs")
    assert cause in cofactbench.catalog("metrics").set_index("name").loc["theirs", "description"]
    assert means([], "length") == [1.5]


def test_an_entry_point_cannot_take_a_built_in_name(installed):
    installed("length", "cofactbench_metrics.extractiveness:Density")
    registry._registered["metric"].pop("length", None)
    assert means([], "length") == [1.5]


def test_a_lone_flag_is_counted_whole(plugin):
    file = plugin("""
from cofactbench import LENGTH_LIMIT, NOTHING_TO_CHECK, Summary

system("cut")(lambda examples: [Summary("Rain", LENGTH_LIMIT) for _ in examples])
metric("idle")(lambda samples: [Score(0, flags=NOTHING_TO_CHECK) for _ in samples])
""")
    results = cofactbench.run("cut", plugin=file, metrics="idle", limit=2)
    assert set(results.scores["flags"]) == {"length-limit,nothing-to-check"}
    assert list(results.means["nothing_to_check"]) == [1]


def test_a_consulted_metric_is_marked_however_it_is_spelled(plugin):
    file = plugin("""
system("peek", consulted=lambda self: ["Mine"])(lambda examples: ["Rain" for _ in examples])
metric("mine")(lambda samples: [1 for _ in samples])
""")
    assert "1.00‡" in cofactbench.run("peek", plugin=file, metrics="mine", limit=2).render()
