"""The code in the docs on studies runs as it is printed."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from cofactbench.studies.reading import parse_study

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)


def follow_the_tutorial(cli, flags=()):
    for language, name in (("python", "mine.py"), ("toml", "mine.toml"), ("latex", "paper.tex")):
        Path(name).write_text(blocks("tutorial.md", language)[0], "utf-8")
    for program, *arguments in map(shlex.split, "".join(blocks("tutorial.md", "bash")).splitlines()):
        if program == "pdflatex" and shutil.which(program):
            subprocess.run([program, "-halt-on-error", *arguments], check=True, capture_output=True, input="")
        elif program == "cofactbench":
            if arguments[0] in ("run", "study") and flags:
                arguments = [word.replace(",factcc", "") for word in arguments] + list(flags)
            printed = cli(*arguments)
    assert "Grounded (ours)" in printed
    assert all(Path("results", name).is_file() for name in ("main.tex", "main.json", "penalty.png", "report.html"))
    if shutil.which("pdflatex") and shutil.which("pdftotext"):
        text = subprocess.run(["pdftotext", "paper.pdf", "-"], capture_output=True, text=True, check=True).stdout
        assert all(part in text for part in ("Table 1 has the results", "Grounded (ours)", "Figure 1: The effect"))


def test_the_tutorial_on_a_tiny_backbone(cli, tmp_path):
    import tiny_models

    backbone = tiny_models.save(tmp_path / "tiny")
    small = ["--data", "corpus.jsonl", "--limit", "4", "--set", "max_new_tokens=6", "--dtype", "float32"]
    follow_the_tutorial(cli, ["--backbone", backbone, "--metrics", "rouge-l", *small])


@pytest.mark.slow
def test_the_tutorial_as_printed(cli):
    follow_the_tutorial(cli)


def test_the_studies_in_the_manual_are_valid():
    assert all(parse_study(text).parts for text in blocks("studies.md", "toml"))
    assert blocks("studies.md", "toml")
