"""A study's output folder. It lists what studies wrote there, so that nothing else is ever replaced or removed."""

import hashlib
import logging
import tempfile
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from cofactbench.data import write_atomic
from cofactbench.errors import CofactError

LIST = ".cofactbench-files.json"
DOCUMENT = "study"
PDF = f"{DOCUMENT}.pdf"

logger = logging.getLogger(__name__)


class _Written(BaseModel):
    study: str
    hashes: list[str]
    """Two while the file is being replaced, so that it is still known after an interruption."""


_List = TypeAdapter(dict[Annotated[str, Field(pattern=r"^\w[\w.-]*$")], _Written])


class StudyFolder:
    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise CofactError(f"{path} is a file. Name a folder to write the study to.")
        self.path = path
        try:
            self._listed = _List.validate_json((path / LIST).read_bytes()) if (path / LIST).exists() else {}
        except ValidationError:
            raise CofactError(f"{path / LIST} is damaged. Remove it, or use another -o.") from None

    def check(self, names: Iterable[str]) -> None:
        """Refuse a folder in which these files cannot be written, or would replace someone's work."""
        for name in names:
            if (self.path / name).exists() and not self._as_written(name):
                cause = "was changed after a study wrote it" if name in self._listed else "is no study's output"
                raise CofactError(
                    f"{self.path / name} {cause}, and this study would replace it. Move it, or use another -o."
                )
        self.path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=self.path).close()

    def update(self, study: str, files: Mapping[str, bytes], blank: Collection[str], kept: Collection[str]) -> None:
        """Write `files`. Earlier numbers go: those named in `blank`, and this study's whose stem is not in `kept`."""
        self.check(files)
        new = {name: _Written(study=study, hashes=[_hash(content)]) for name, content in files.items()}
        before = {name: self._listed[name].hashes if name in self._listed else [] for name in new}
        self._note({name: _Written(study=study, hashes=[*new[name].hashes, *before[name]]) for name in new})
        for name, content in files.items():
            write_atomic(self.path / name, content)
        for name, written in list(self._listed.items()):
            if name not in files and (name in blank or (written.study == study and Path(name).stem not in kept)):
                self._remove(name)
        self._note(new)

    def _as_written(self, name: str) -> bool:
        """The document's PDF may have been compiled again."""
        if name not in self._listed or not (self.path / name).is_file():
            return False
        return name == PDF or _hash((self.path / name).read_bytes()) in self._listed[name].hashes

    def _remove(self, name: str) -> None:
        file = self.path / name
        if self._as_written(name):
            file.unlink()
            logger.info("Removed %s, which the study no longer makes.", file)
        if file.exists():
            logger.warning("%s has earlier numbers: the study no longer makes it. It was edited, so it stays.", file)
        else:
            del self._listed[name]

    def _note(self, entries: Mapping[str, _Written]) -> None:
        self._listed |= entries
        write_atomic(self.path / LIST, _List.dump_json(self._listed, indent=1))


def _hash(content: bytes) -> str:
    """Git may change the ends of lines."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]
