"""Writes a small store of the current format, and what it holds: `PYTHONPATH=tests:. python tests/stores/make.py`.

Run it once for each new format. The stores of released formats are never written again.
"""

import json
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import cofactbench
from cofactbench.store import FORMAT_VERSION
from run_kit import QUICK, QUICK_TRAINING, rows, tiny_flags, write_rows

STUDY = """
systems = ["backbone", "lead"]
metrics = ["rouge-1"]
"""

target = Path(__file__).resolve().with_name(f"format-{FORMAT_VERSION}")
with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
    flags = tiny_flags(Path())
    mine = write_rows(Path("mine.jsonl"), [{"id": row["id"], "summary": "Paris ."} for row in rows(5, "test")])
    results = cofactbench.run(f"cofactsum,mine={mine}", **flags, settings=QUICK | QUICK_TRAINING)
    Path("small.toml").write_text(STUDY)
    cofactbench.study("small.toml", "study", **flags | {"metrics": None}, settings=QUICK)
    held = {"means": json.loads(results.render("json"))["rows"], "items": list(results.items(documents=True))}
    shutil.copytree("store", target / "store", ignore=shutil.ignore_patterns("*.lock"))
    shutil.copytree("backbone", target / "backbone")
    (target / "held.json").write_text(json.dumps(held) + "\n")
