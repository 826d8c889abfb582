"""Doing what a page of the manual says, in the working directory. A block or a program with no rule here fails."""

import argparse
import io
import re
import runpy
import shutil
import subprocess
import tomllib
from contextlib import redirect_stdout
from glob import glob
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pytest
from typer.core import TyperCommand

from manual import ROOT, blocks, commands
from run_kit import command

SHELLS = ("sh", "bash")


def follow(markdown):
    """Save the page's files, and run its other blocks in order. Returns what the last command printed."""
    found, printed = blocks(markdown), ""
    used = "".join(block.text for block in found if block.language in SHELLS)
    for block in (block for block in found if block.file):
        assert block.file in used, f"No command of the page uses {block.file}."
        Path(block.file).write_text(block.text, encoding="utf-8")
    for block in (block for block in found if not block.file):
        if block.language == "python":
            exec(block.text, {"__name__": "reader"})
        elif block.language in SHELLS:
            for program, *arguments in commands(block.text):
                assert program in PROGRAMS, f"Nothing runs the program {program}."
                printed = PROGRAMS[program](*arguments)
        else:
            assert is_excerpt(block), f"Nothing runs this block:\n{block.text}"
    return printed


def is_excerpt(block):
    """A printed table, or lines of an example's pyproject.toml."""
    if block.language == "toml":
        return block.text in (ROOT / "examples/package/pyproject.toml").read_text(encoding="utf-8")
    return block.language in ("", "text") and "───" in block.text


def cofactbench(*words):
    arguments = [each for word in words for each in (sorted(glob(word)) if "*" in word else [word])]  # noqa: PTH207
    outputs = [Path(value) for flag, value in pairwise(arguments) if flag in ("-o", "--samples")]
    if arguments[0] == "study" and (arguments[1] == "paper" or (ROOT / arguments[1]).is_file()):
        arguments, outputs = [*arguments, "--dry-run"], []  # our own studies are large, and the plan checks them whole
    with redirect_stdout(io.StringIO()) as printed:
        status = command(*arguments)
    assert not status, f"cofactbench {' '.join(words)}\n{status}"
    assert all(output.exists() for output in outputs)
    if arguments[:2] == ["human", "pack"]:
        rate(*outputs)
    return printed.getvalue()


def rate(pack):
    """One rater's answers come back to the pack, and to `returned/`."""
    answers = pd.read_excel(pack / "raters/rater-1.xlsx").assign(consistency="A", informativeness="tie")
    for folder in (pack, Path("returned")):
        answers.to_csv(folder / "rater-1.csv", index=False)


class Parsed(BaseException):
    """A program has accepted its arguments."""


def parse_only(start, *arguments):
    """Start a program of argparse or typer, and stop it once it has read its command line."""
    parse = argparse.ArgumentParser.parse_args

    def stop(parser, *_):
        if isinstance(parser, argparse.ArgumentParser):
            parse(parser)
        raise Parsed

    with (
        patch.object(argparse.ArgumentParser, "parse_args", stop),
        patch.object(TyperCommand, "invoke", stop),
        patch("sys.argv", ["program", *arguments]),
        pytest.raises(Parsed),
    ):
        start()


def python(*words):
    """Benchmarks, fuzzing and fitting take minutes, so only their arguments are checked."""
    if words[:2] == ("-m", "cofactbench"):
        return cofactbench(*words[2:])
    if words[0] == "-m":
        _, module, *arguments = words
        spec = find_spec(module)
        assert spec, f"There is no module {module}."
        script = Path(spec.origin).with_name("__main__.py") if spec.submodule_search_locations else Path(spec.origin)
    else:
        script, arguments = ROOT / words[0], words[1:]
    source = script.read_text(encoding="utf-8")
    if script.is_relative_to(ROOT) and re.search(r"^import (argparse|typer)$", source, re.MULTILINE):
        parse_only(lambda: runpy.run_path(str(script), run_name="__main__"), *arguments)
    else:
        assert not arguments or words[:2] == ("-m", "venv"), f"Nothing checks the arguments of {script}."
    return None


def launcher(*words):
    """One process stands for all."""
    return python(*words[words.index("-m") :])


def pip(*words):
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["optional-dependencies"]
    assert words in [("install", "-e", target) for target in (".", *(f".[{name}]" for name in extras))]


def run_pytest(*paths):
    assert all((ROOT / path).exists() for path in paths)


def pdflatex(*arguments):
    if shutil.which("pdflatex"):
        subprocess.run(["pdflatex", "-halt-on-error", *arguments], check=True, capture_output=True, input=b"")


PROGRAMS = {
    "cofactbench": cofactbench,
    "python": python,
    "python3": python,
    "torchrun": launcher,
    "accelerate": launcher,
    "pip": pip,
    "pytest": run_pytest,
    "pdflatex": pdflatex,
}
