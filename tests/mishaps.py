"""Commands that meet a mishap, each in a process of its own, forked from one that has the libraries loaded."""

import json
import multiprocessing
import os
import resource
import sys
from collections import Counter
from signal import SIGINT, default_int_handler
from signal import signal as set_handler

from cofactbench import Context, Store, cli
from cofactbench.cli import output
from cofactbench.runner.parts import PlacedPart
from cofactbench.training import loop

_FORK = multiprocessing.get_context("forkserver")
_FORK.set_forkserver_preload(
    [
        "spacy",
        "transformers.models.bart.modeling_bart",
        "cofactbench.api",
        "cofactbench.cofactsum.dda_training",
        "transformers.models.auto.tokenization_auto",
        "cofactbench.training.loop",
        "rouge_score.rouge_scorer",
    ]
)

# Each stage's function, and which of its calls belong to the stage.
STAGES = {
    "starting": (Store, "__init__", lambda _, folder, *rest: not Store.lies_in(folder)),
    "training": (PlacedPart, "_train", lambda *_: True),
    "decoding": (Context, "fill", lambda _, title, *rest: title.startswith("Summarizing")),
    "scoring": (Context, "fill", lambda _, title, *rest: title.startswith("Scoring")),
    "writing the table": (output, "write_atomic", lambda path, _: path.suffix != ".jsonl"),
    "writing the samples": (output, "write_atomic", lambda path, _: path.suffix == ".jsonl"),
}


def _watch(stage, on_line):
    """Call `on_line` before each line of ours that the stage runs. Unlike a clock, that reaches the briefest stage."""
    owner, name, belongs = STAGES[stage]
    function = getattr(owner, name)

    def trace(frame, event, _):
        if event == "line":
            on_line(stage)
        return trace if frame.f_globals.get("__name__", "").startswith("cofactbench") else None

    def watched(*arguments):
        if not belongs(*arguments):
            return function(*arguments)
        sys.settrace(trace)
        try:
            return function(*arguments)
        finally:
            sys.settrace(None)

    setattr(owner, name, watched)


def _command(arguments, log, stages, line, mishap, largest_file):
    import torch

    torch.set_num_threads(1)
    sys.stdout = sys.stderr = log.open("w", buffering=1)
    Context.chunk_size_for, loop.SECONDS_BETWEEN_CHECKPOINTS = lambda *_: 4, 0
    Context.chunk_size = 4
    set_handler(SIGINT, default_int_handler)  # a job that a script starts in the background inherits it as ignored
    lines = Counter()

    def on_line(stage):
        lines[stage] += 1
        if lines[stage] == line:
            if mishap is MemoryError:
                raise MemoryError
            os.kill(os.getpid(), mishap)

    for stage in stages:
        _watch(stage, on_line)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    try:
        cli.main([str(argument) for argument in arguments])
    finally:
        log.with_suffix(".lines").write_text(json.dumps(lines))


def start(arguments, log, stages=(), line=None, mishap=None, largest_file=None):
    """`mishap`, a signal or `MemoryError`, comes at this `line` of a stage. The lines are counted beside the log.

    A write past `largest_file` bytes fails, as on a full disk.
    """
    process = _FORK.Process(target=_command, args=(arguments, log, stages, line, mishap, largest_file))
    process.start()
    return process


def status(process):
    process.join(600)
    return process.exitcode
