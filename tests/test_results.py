"""The results page shows what the committed exports hold, and its estimates are those that it names."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import bootstrap
from sklearn.linear_model import LinearRegression

from cofactbench import read_export
from results import contrasts, exports, page

EXPORTS = sorted(exports.FOLDER.glob("*.json.gz"))
STYLE = ["coverage", "density", "length"]


@pytest.mark.parametrize("file", page.PAGES, ids=lambda file: file.name)
def test_the_page_has_the_tables_of_the_exports(file):
    text = file.read_text(encoding="utf-8")
    assert page.rebuilt(text) == text, "Run `python -m results`."
    assert page.rebuilt(text.replace("| Backbone |", "| Edited |")) == text != text.replace("| Backbone |", "")


def test_no_export_has_text():
    assert {run.text for path in EXPORTS for run in read_export(path).runs.values()} == {"none"}


def test_every_part_of_the_study_is_shown():
    text = "".join(file.read_text(encoding="utf-8") for file in page.PAGES)
    for name in exports.parts():
        assert f"<!-- table: {name} -->" in text or f"(images/{name}.png)" in text, name


def test_pooled_parts_weigh_each_article_once():
    runs = [exports.parts()[name][name] for name in ("headline", "defacto", "controls")]
    first, second = (contrasts.difference([run], "cofactsum", "backbone")["judge"] for run in runs[:2])
    pooled = contrasts.difference(runs[:2], "cofactsum", "backbone")["judge"]
    assert pooled.to_dict() == first.to_dict() | second.to_dict() and len(pooled) == len(first) + len(second)
    with pytest.raises(ValueError, match="duplicate"):
        contrasts.difference(runs[::2], "cofactsum", "backbone")


def changes(seed, shift):
    frame = pd.DataFrame(np.random.default_rng(seed).normal(shift, 5, (400, 4)), columns=[*STYLE, "judge"])
    return frame.assign(judge=frame["judge"] + 2 * frame["coverage"] - frame["length"])


def test_the_gain_above_copying_and_its_error():
    def literal(gain, coverage, lead_gain, lead_coverage):
        return gain.mean() - coverage.mean() / lead_coverage.mean() * lead_gain.mean()

    own, lead = changes(0, 4), changes(1, 6)
    columns = [frame[name].to_numpy() for frame in (own, lead) for name in ("judge", "coverage")]
    values = contrasts.above_copying(own, lead, "judge")
    resampled = bootstrap(columns, literal, paired=True, n_resamples=2000, method="percentile", rng=0)
    assert values.mean() == pytest.approx(literal(*columns))
    assert values.sem() == pytest.approx(resampled.standard_error, rel=0.1)


def test_the_gain_at_equal_style_and_its_error():
    def literal(places):
        return LinearRegression().fit(table[places, :3], table[places, 3]).intercept_

    own = changes(0, 4)
    table, values = own.to_numpy(), contrasts.at_equal_style(own, "judge")
    resampled = bootstrap([np.arange(400)], literal, n_resamples=500, method="percentile", rng=0)
    assert values.mean() == pytest.approx(literal(np.arange(400)))
    assert values.sem() == pytest.approx(resampled.standard_error, rel=0.15)


def test_the_interval_at_equal_style_holds_where_few_summaries_change():
    def covers(seed):
        own = changes(seed, 4)[:100].assign(judge=lambda frame: frame["judge"] - 4)  # the true intercept is 0
        own[15:] = 0
        values = contrasts.at_equal_style(own, "judge")
        return abs(values.mean()) <= 1.98 * values.sem()

    assert np.mean([covers(seed) for seed in range(200)]) > 0.9
