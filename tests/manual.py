"""The code blocks of README.md and docs/, and the commands that a shell makes of them."""

import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]

_FENCED = re.compile(r"^( *)(`{3,}|~{3,})(.*)\n((?:.*\n)*?) *\2 *$", re.MULTILINE)
# With no PATH every program is missing, so bash only expands the lines, and prints each command's words.
_RECORDER = r"""
set -efu
SCRATCH=scratch
exec 3>&1
command_not_found_handle() { printf '%s\0' "$@" $'\1' >&3; }
sbatch() {
    local tasks={0..0}
    while [[ $1 != --wrap ]]; do [[ $1 != --array ]] || tasks={${2/-/..}}; shift; done
    for SLURM_ARRAY_TASK_ID in $(eval echo "$tasks"); do eval "$2"; done
}
"""


class Block(NamedTuple):
    language: str
    text: str
    file: str | None
    """The name to save it under: a comment on its first line, or "Save this as `NAME`" just before it."""


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(markdown):
    found = []
    for match in _FENCED.finditer(markdown):
        text = re.sub(rf"(?m)^{match[1]}", "", match[4])
        paragraph = markdown[: match.start()].rstrip().rpartition("\n\n")[2]
        name = re.match(r"# (\w+\.\w+)\n", text) or re.search(r"Save (?:it|this) as `(.+?)`", paragraph)
        found.append(Block(match[3].strip(), text, name and name[1]))
    return found


def inline_code(markdown):
    return [" ".join(code.split()) for code in re.findall(r"`([^`]+)`", _FENCED.sub("", markdown))]


def commands(script):
    """Each command's words, after variables, braces and quotes, with Slurm's jobs in place of `sbatch`."""
    line = [shutil.which("bash"), "-c", _RECORDER + script.replace(".venv/bin/", "")]
    done = subprocess.run(line, env={"PATH": "no-programs"}, capture_output=True, text=True, input="")
    assert (done.returncode, done.stderr) == (0, ""), script
    return [command.split("\0")[:-1] for command in done.stdout.split("\1\0")[:-1]]
