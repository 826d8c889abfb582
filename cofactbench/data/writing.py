"""Output files that appear whole or not at all."""

import os
import re
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cofactbench.data.paths import expanded
from cofactbench.errors import CofactError

_DESCRIPTOR = re.compile(r"/dev/(?:(stdout)|stderr)|/(?:dev|proc/self)/fd/(\d{1,9})")


def write_atomic(path: str | Path, data: str | bytes | Iterable[str]) -> None:
    """Write a file, text as UTF-8, creating its folder. On failure an earlier file of that name stays as it was."""
    pieces = [data] if isinstance(data, str | bytes) else data
    content = (piece.encode(errors="backslashreplace") if isinstance(piece, str) else piece for piece in pieces)
    target = expanded(path)
    try:
        if match := _DESCRIPTOR.fullmatch(str(target)):  # opening it anew would empty a file that `>>` appends to
            sys.stdout.flush()
            with open(int(match[2] or (1 if match[1] else 2)), "wb", closefd=False) as stream:
                stream.writelines(content)
        elif target.exists() and not target.is_file():  # a device or a pipe is written, never replaced
            with target.open("wb") as device:
                device.writelines(content)
        else:
            _replace(Path(os.path.realpath(target)), content)
    except OSError as error:
        cause = "Not a directory" if isinstance(error, FileExistsError) else error.strerror
        raise CofactError(f"Cannot write {path}: {cause}.") from error


def _replace(target: Path, content: Iterable[bytes]) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".cofactbench-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            with suppress(OSError):  # the file is new, or its disk has no modes
                shutil.copymode(target, draft)
            stream.writelines(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
