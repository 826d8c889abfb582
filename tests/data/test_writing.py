"""Output files appear whole or not at all."""

import errno
import os
import subprocess
import sys

import pytest

from cofactbench import CofactError
from cofactbench.data import write_atomic


def test_folders_are_made_and_text_is_utf8(tmp_path):
    path = tmp_path / "new" / ("n" * 255)
    write_atomic(path, "£\n")
    assert (path.read_bytes(), list(path.parent.iterdir())) == (b"\xc2\xa3\n", [path])


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "table.tex"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(CofactError, match=r"table.tex: No space left"):
        write_atomic(path, "new")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_links_and_modes_stay(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(mode=0o600)
    link.symlink_to(real)
    write_atomic(link, b"new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_a_pipe_is_written_and_stays_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomic(tmp_path / "pipe", "text")
        assert reader.read() == b"text"
    assert (tmp_path / "pipe").is_fifo()


def test_stdout_is_appended_to(tmp_path):
    log = tmp_path / "log"
    log.write_text("old\n")
    code = "from cofactbench.data import write_atomic; print('one'); write_atomic('/dev/stdout', 'two')"
    with log.open("a") as stream:
        subprocess.run([sys.executable, "-c", code], stdout=stream, check=True)
    assert log.read_text() == "old\none\ntwo"


def test_a_folder_or_a_file_in_the_way(tmp_path):
    (tmp_path / "file").touch()
    for path, cause in ((tmp_path, "Is a directory"), (tmp_path / "file" / "out", "Not a directory")):
        with pytest.raises(CofactError, match=cause):
            write_atomic(path, "text")
