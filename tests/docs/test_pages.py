"""Every code example of README.md and docs/ works as it is printed, on the stand-ins of `conftest`."""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from cofactbench.cli import main
from following import follow, parse_only
from manual import PAGES, blocks, commands, inline_code, read

TUTORIAL = "docs/tutorial.md"


@pytest.mark.parametrize("page", [page for page in PAGES if page != TUTORIAL])
def test_page(page, readers_folder):
    follow(text := read(page))
    for code in inline_code(text):
        if code.startswith("cofactbench "):
            parse_only(main, *shlex.split(code)[1:])
    for block in blocks(text):
        if block.language == "toml" and block.file:  # its page may ask for only one of its tables
            follow(f"```sh\ncofactbench study {block.file} --dry-run\n```")


def test_the_tutorial_ends_in_a_paper(inputs, own_registry):
    assert "Grounded (ours)" in follow(read(TUTORIAL))
    assert all(Path("results", name).is_file() for name in ("main.tex", "main.json", "penalty.png", "report.html"))
    if shutil.which("pdflatex") and shutil.which("pdftotext"):
        text = subprocess.run(["pdftotext", "paper.pdf", "-"], capture_output=True, text=True, check=True).stdout
        assert all(part in text for part in ("Table 1 has the results", "Grounded (ours)", "Figure 1: The effect"))


@pytest.mark.parametrize(
    ("language", "text", "cause"),
    [
        ("sh", "cofactbench run --system lead --limt 2", "--limt"),
        ("sh", "cofactbench run --system cofactsun --dataset xsum", "Unknown system"),
        ("sh", "torchrun -m cofactbench train cliff --set cliff.stategy=swapent", "Unknown setting"),
        ("sh", "sbatch --wrap 'cofactbench study paper --only table-9'", "Unknown table"),
        ("sh", "cofactbench score $FILE", "FILE"),
        ("sh", "python -m benchmarks.cpu", "no module"),
        ("sh", "make tables", "Nothing runs the program"),
        ("python", "# unused.py\nprint(1)", "No command of the page uses"),
        ("toml", "title = 'Unused'", "Nothing runs this block"),
        ("", "cofactbench list", "Nothing runs this block"),
    ],
)
def test_a_wrong_or_unrun_block_fails(language, text, cause, readers_folder):
    with pytest.raises(AssertionError, match=cause):
        follow(f"1. A step:\n\n   ```{language}\n   " + text.replace("\n", "\n   ") + "\n   ```\n")


def test_commands_are_as_a_shell_and_slurm_would_run_them():
    script = 'f="-a b"\nx $f {c,d}.txt \\\n  "e f"  # note\nj=$(sbatch --array 1-2 --wrap "y \\$SLURM_ARRAY_TASK_ID")'
    assert commands(script) == [["x", "-a", "b", "c.txt", "d.txt", "e f"], ["y", "1"], ["y", "2"]]
