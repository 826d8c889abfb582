"""`check` finds each kind of fault, and blames no other check for it."""

from pathlib import Path

import pytest

from cofactbench import CofactError, check


def failures(*targets, **flags):
    findings = check(*targets, **flags)
    return dict(findings.loc[findings["result"] == "failed", ["check", "detail"]].values)


@pytest.mark.parametrize(
    ("attributes", "returned", "expected"),
    [
        ("bounds=(0, 999)", "[len(s.summary) for s in samples]", {}),
        ("", "[1.0]", {"alignment": "returned 1 scores for 4 samples"}),
        ("", "sorted(len(s.summary) for s in samples)", {"alignment": "reverse order", "independence": "alone"}),
        ("bounds=(0, 1)", "[len(s.summary) / 200 for s in samples]", {"range": "outside its bounds, 0 to 1"}),
        ("", "[random.random() for s in samples]", {"determinism": "run again"}),
        ("", "[1 / len(s.summary) for s in samples]", {"empty input": "an empty summary: ZeroDivisionError"}),
        ("factuality=True", "[1 / len(s.summary) / len(s.document) for s in samples]", {}),
        ("", "[len(s.reference) for s in samples]", {"empty input": "With no reference: TypeError"}),
        ("needs_reference=True", "[len(s.reference) for s in samples]", {}),
        ("", "[max(len(t.summary) for t in samples) for s in samples]", {"independence": "alone"}),
        ("", "[len(s.id) for s in samples]", {"independence": "another id"}),
    ],
)
def test_metrics(plugin, attributes, returned, expected):
    found = failures(plugin(f"import random\nmetric('mine', {attributes})(lambda samples: {returned})"))
    assert found.keys() == expected.keys()
    assert all(expected[name] in found[name] for name in found)


def test_a_stored_stage_hides_no_fault(plugin):
    file = plugin("""
        @metric("mine")
        class Mine(Metric):
            def score(self, samples, context):
                return context.cached("mine", [s.summary for s in samples], lambda new: [len(new)] * len(new))
    """)
    assert failures(file).keys() == {"independence"}


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        ("[e.document[:20] for e in examples]", set()),
        ("['Rain.']", {"alignment"}),
        ("[e.reference for e in examples]", {"alignment", "empty input"}),
        ("[str(random.random()) for e in examples]", {"determinism"}),
        ("[e.document.split()[0] for e in examples]", {"empty input"}),
        ("[str(len(examples)) for e in examples]", {"independence"}),
    ],
)
def test_systems(plugin, returned, expected):
    assert failures(plugin(f"import random\nsystem('mine')(lambda examples: {returned})")).keys() == expected


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        ("[Example('1', 'Rain.')]", set()),
        ("[Example(1, 'Rain.')]", {"examples"}),
        ("[Example('1', 'Rain.')] * 2", {"loading"}),
        ("[Example('1', str(random.random()))]", {"determinism"}),
    ],
)
def test_datasets(plugin, returned, expected):
    assert failures(plugin(f"import random\ndataset('mine')(lambda split: {returned})")).keys() == expected


def test_files_that_define_nothing_fail_and_the_others_are_still_tried(plugin):
    files = plugin("1 / 0", "broken.py"), plugin("", "empty.py"), plugin("metric('a')(lambda s: [1] * len(s))")
    results = check(*files).groupby("name")["result"].agg(set)
    assert dict(results) == {"broken.py": {"failed"}, "empty.py": {"failed"}, "a": {"ok"}}
    assert "ZeroDivisionError" in failures("a", "its-metric", plugin="broken.py")["loading"]


def test_the_command_takes_names_fails_by_name_and_stores_nothing(plugin, command):
    file = plugin("metric('good')(lambda s: [1] * len(s))\nmetric('bad')(lambda s: [])")
    assert {row["name"] for row in command("check", "good,length", "--plugin", file)} == {"good", "length"}
    for arguments, message in (
        ([file], "failed for bad"),
        (["lenght"], "Did you mean 'length'"),
        ([], "Name a plugin"),
    ):
        with pytest.raises(CofactError, match=message):
            command("check", *arguments)
    assert [path.name for path in Path().iterdir()] == [file]
