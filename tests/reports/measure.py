"""Prints the figures in docs/tables.md. Run it with `PYTHONPATH=tests python tests/reports/measure.py`."""

import random
import re
import shutil
import string
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from cofactbench_reports import html_report, render, resampling, results_table
from report_samples import FACTUALITY, METRICS, simulated

SYSTEMS = [f"system-{i}" for i in range(20)]
NAMES = [metric.name for metric in METRICS] + list("abcd")
EXAMPLES = 11_334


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


def records():
    """Articles of 400 random words, with summaries of 25 and four questions each as evidence."""
    draw = random.Random(0)
    words = ["".join(draw.choices(string.ascii_lowercase, k=5)) for _ in range(3000)]
    for example in range(EXAMPLES):
        article = draw.choices(words, k=400)
        shared = {"dataset": "xsum", "id": str(example), "document": " ".join(article)}
        for system in SYSTEMS:
            summary = draw.choices(article, k=25)
            found = [{"summary_span": word, "source_span": word, "score": draw.random()} for word in summary[:4]]
            scores = {name: draw.random() for name in NAMES}
            yield shared | {
                "system": system,
                "summary": " ".join(summary),
                "scores": scores,
                "evidence": {"qags": found},
            }


def speed():
    scores, found = simulated(SYSTEMS, NAMES, n=EXAMPLES), list(records())
    start = time.process_time()
    table = results_table(scores, METRICS, (), FACTUALITY, SYSTEMS[0])
    render(table, "latex")
    print(f"table: {time.process_time() - start:.1f} s of CPU")
    start = time.process_time()
    html = html_report({"table": table}, found, METRICS)
    print(
        f"report: {time.process_time() - start:.1f} s of CPU, {len(html) / 1e6:.0f} MB",
        re.findall(r"texts of \S+", html),
    )
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        (path := Path(folder, "report.html")).write_text(html, "utf-8")
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        session = browser.new_browser_cdp_session()

        def clocks():
            processes = session.send("SystemInfo.getProcessInfo")["processInfo"]
            return np.array([time.perf_counter(), sum(process["cpuTime"] for process in processes)])

        for _ in range(3):
            page = browser.new_page()
            start = clocks()
            page.goto(path.as_uri(), wait_until="commit")
            page.wait_for_selector(".summary")
            shown = clocks() - start
            page.wait_for_load_state()
            print(f"seconds, wall and CPU: first example {shown.round(1)}, all {(clocks() - start).round(1)}")
            page.close()


if __name__ == "__main__":
    speed()
    calibration()
