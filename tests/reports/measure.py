"""Prints the figures in docs/tables.md. Run it with `python tests/reports/measure.py [FOLDER]`."""

import json
import random
import resource
import shutil
import string
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from cofactbench_reports import resampling

EXAMPLES = 11_334
SYSTEMS = [f"system-{i}" for i in range(20)]
METRICS = [f"metric-{i}" for i in range(10)]
PLUGIN = f"""
import random
from cofactbench import Score, metric, system

draw = random.Random(0)
for name in {SYSTEMS}:
    system(name)(lambda examples: [" ".join(draw.choices(e.document.split(), k=25)) for e in examples])
for name in {METRICS[1:]}:
    metric(name, bounds=(0, 1))(lambda samples: [draw.random() for _ in samples])

@metric("{METRICS[0]}", bounds=(0, 1))
def with_evidence(samples):
    found = [[dict(summary_span=w, source_span=w, score=draw.random()) for w in s.summary.split()[:4]] for s in samples]
    return [Score(draw.random(), each) for each in found]
"""


def calibration(trials=4000):
    draw = np.random.default_rng(0)
    kinds = {
        "beta(2, 3)": (lambda shape: draw.beta(2, 3, shape), 0.4),
        "0 or 1": (lambda shape: 1.0 * (draw.random(shape) < 0.3), 0.3),
        "85% zeros": (lambda shape: draw.random(shape) * (draw.random(shape) < 0.15), 0.075),
        "log-normal": (lambda shape: draw.lognormal(0, 1, shape), np.exp(0.5)),
    }
    for kind, (sample, truth) in kinds.items():
        for n in (20, 100, 500):
            a, b = sample((2, trials, n))
            low, high = np.array(resampling.intervals(list(a))).T
            rejected = np.array(resampling.paired_p_values(list(a - b))) < 0.05
            print(f"{kind}, n = {n}: cover {np.mean((low <= truth) & (truth <= high)):.1%}, p {rejected.mean():.1%}")


def timed(folder, command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "cofactbench", *command.split()], cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{command[:50]}: {sum(after[:2]) - sum(before[:2]):.1f} s of CPU", flush=True)


def fill(folder):
    """Articles of 400 random words, with summaries of 25, and four spans each as one metric's evidence."""
    draw = random.Random(0)
    words = ["".join(draw.choices(string.ascii_lowercase, k=5)) for _ in range(3000)]
    rows = (json.dumps({"document": " ".join(draw.choices(words, k=400))}) for _ in range(EXAMPLES))
    (folder / "corpus.jsonl").write_text("\n".join(rows))
    (folder / "made_up.py").write_text(PLUGIN)
    (folder / "large.toml").write_text(f"data = 'corpus.jsonl'\nsystems = {SYSTEMS}\nmetrics = {METRICS}")
    timed(folder, "study large.toml --plugin made_up.py")


def speed(folder):
    if not (folder / "large.toml").exists():
        fill(folder)
    commands = ["table", "export --no-text -o export.json", "table --from export.json", "compare system-0 system-1"]
    for command in (*commands, "report -o report.html"):
        timed(folder, command)
    print({name: f"{(folder / name).stat().st_size / 1e6:.0f} MB" for name in ("export.json", "report.html")})
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        session = browser.new_browser_cdp_session()

        def clocks():
            processes = session.send("SystemInfo.getProcessInfo")["processInfo"]
            return np.array([time.perf_counter(), sum(process["cpuTime"] for process in processes)])

        for _ in range(3):
            page = browser.new_page()
            start = clocks()
            page.goto((folder / "report.html").as_uri(), wait_until="commit")
            page.wait_for_selector(".summary")
            shown = clocks() - start
            page.wait_for_load_state()
            print(f"seconds, wall and CPU: first example {shown.round(1)}, all {(clocks() - start).round(1)}")
            page.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        speed(Path(sys.argv[1] if sys.argv[1:] else scratch).resolve())
    calibration()
