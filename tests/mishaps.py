"""Commands that meet a mishap, each in a process of its own, forked from one that has the libraries loaded."""

import json
import multiprocessing
import os
import resource
import sys
import threading
import time
from signal import SIGINT, default_int_handler
from signal import signal as set_handler

from cofactbench import cli, context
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


def _command(arguments, log, signal, after, largest_file):
    import torch

    torch.set_num_threads(1)
    sys.stdout = sys.stderr = log.open("w", buffering=1)
    context.Context.chunk_size, loop.SECONDS_BETWEEN_CHECKPOINTS = 4, 0
    set_handler(SIGINT, default_int_handler)  # a job that a script starts in the background inherits it as ignored
    began = time.process_time()

    def strike():
        while time.process_time() - began < after:  # the processor's time, which a busy machine does not stretch
            time.sleep(0.001)
        os.kill(os.getpid(), signal)

    if signal:
        threading.Thread(target=strike, daemon=True).start()
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    try:
        cli.main([str(argument) for argument in arguments])
    finally:
        log.with_suffix(".seconds").write_text(json.dumps(time.process_time() - began))


def start(arguments, log, signal=None, after=0.0, largest_file=None):
    """`signal` comes `after` so many seconds of work. A write past `largest_file` bytes fails, as on a full disk."""
    process = _FORK.Process(target=_command, args=(arguments, log, signal, after, largest_file))
    process.start()
    return process


def status(process):
    process.join(600)
    return process.exitcode
