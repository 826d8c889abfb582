"""Rebuilds the judge's weights: `python -m cofactbench_metrics.judge.fitting --help`."""

import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated, TypeAlias

import typer
from rich.console import Console
from rich.progress import track
from sklearn.linear_model import LogisticRegression

from cofactbench import CofactError, Context, Store, digest, read_examples, read_labels, read_records, write_atomic
from cofactbench_metrics.judge.combination import WEIGHTS
from cofactbench_metrics.judge.edits import Labelled, synthetic
from cofactbench_metrics.judge.features import Claim, measure
from cofactbench_metrics.judge.metric import MODEL
from cofactbench_metrics.stages.casing import claims
from cofactbench_metrics.stages.text import words

Measured: TypeAlias = tuple[dict[str, float], int]
"""A claim's features and its label."""

_INVERSE_PENALTY = 3.0
_SYNTHETIC_WEIGHT = 0.5


def _article(document: str) -> str:
    """The same for copies of an article that differ in case, spacing or punctuation."""
    return digest("".join(words(document)))


def training_claims(
    labels: Path, corpus: Path, exclude: Iterable[Path], rows: int, articles: int, context: Context
) -> tuple[list[Labelled], list[Labelled]]:
    """People's verdicts on the train split's one-sentence summaries, and synthetic claims, less held-out articles."""
    judged = read_labels(labels)
    held_out = {_article(row.sample.document) for row in judged if row.split != "train"}
    for file in exclude:
        records = read_records(file, {"document": ("article", "source", "text")}, required=["document"])
        held_out |= {_article(record.text("document") or "") for record in records}
    people = [
        (Claim(row.sample.document, own[0]), row.label)
        for row in sorted(judged, key=lambda row: row.article)
        if row.label is not None
        and _article(row.sample.document) not in held_out
        and len(own := claims(row.sample.summary, row.sample.document)) == 1
    ]
    examples = sorted(
        (e for e in read_examples(corpus) if _article(e.document) not in held_out), key=lambda e: _article(e.document)
    )
    return people[:rows], list(synthetic(examples[:articles], context))


def fit(people: Sequence[Measured], made: Sequence[Measured]) -> dict[str, float]:
    """Logistic regression, in which a synthetic claim counts less than a person's verdict."""
    rows, labels = zip(*people, *made, strict=True)
    counts = [1.0] * len(people) + [_SYNTHETIC_WEIGHT] * len(made)
    model = LogisticRegression(C=_INVERSE_PENALTY, tol=1e-8, max_iter=10_000)
    model.fit([list(features.values()) for features in rows], labels, counts)
    weights = zip([*rows[0], "intercept"], [*model.coef_[0], *model.intercept_], strict=True)
    return {name: round(float(weight), 3) for name, weight in weights}


def _measured(labelled: Sequence[Labelled], model: str, context: Context) -> list[Measured]:
    """A few at a time, so that the store keeps what a stopped command has done."""
    starts = track(range(0, len(labelled), context.chunk_size), "Measuring claims", console=Console(stderr=True))
    chunks = (labelled[start : start + context.chunk_size] for start in starts)
    findings = (found for chunk in chunks for found in measure([claim for claim, _ in chunk], model, context))
    return [(found.features, label) for found, (_, label) in zip(findings, labelled, strict=True)]


def rebuild(
    labels: Annotated[Path, typer.Argument(help="Human labels. Only the train split is fitted on.")],
    corpus: Annotated[Path, typer.Argument(help="Articles with references, for synthetic edits.")],
    exclude: Annotated[list[Path], typer.Argument(help="Files whose articles must stay out of the fit.")],
    rows: Annotated[int, typer.Option(min=2, help="How many labelled summaries to use.")] = 300,
    articles: Annotated[int, typer.Option(min=0, help="How many articles to edit.")] = 100,
    model: Annotated[str, typer.Option(help="The entailment model.")] = MODEL,
    store: Path = Path("cofactbench-store"),
    output: Annotated[Path, typer.Option("--output", "-o")] = WEIGHTS,
) -> None:
    """Fit the judge's weights."""
    with closing(Store(store)) as opened:
        context = Context(opened)
        people, made = training_claims(labels, corpus, exclude, rows, articles, context)
        if {label for _, label in people} != {0, 1}:
            raise CofactError(f"{labels} needs one-sentence summaries of both labels in the split 'train'.")
        weights = fit(_measured(people, model, context), _measured(made, model, context))
        about = {"model": model, "dtype": context.dtype_name, "labelled": len(people), "synthetic": len(made)}
    files = {"labels": [labels], "corpus": [corpus], "excluded": exclude}
    about |= {key: ["/".join(path.parts[-2:]) for path in paths] for key, paths in files.items()}
    write_atomic(output, json.dumps(about | {"weights": weights}, indent=2) + "\n")


if __name__ == "__main__":
    try:
        typer.run(rebuild)
    except CofactError as error:
        sys.exit(f"Error: {error}")
