"""Taking this machine's paths, and anything like a token, out of what describes a run."""

import json
import re
from collections.abc import Iterator
from typing import Any

_SECRET_NAME = r"(?:[\w.-]*[._-])?(?:token|secret|password|passwd|api_?key|access_?key|auth|authorization|credentials?)"
_REMOVED = "[removed]"
_SECRETS = (
    (re.compile(rf"(\|{_SECRET_NAME}:)[^|]*", re.IGNORECASE), rf"\1{_REMOVED}"),
    (re.compile(rf'("{_SECRET_NAME}": )"(?:[^"\\]|\\.)*"', re.IGNORECASE), rf'\1"{_REMOVED}"'),
    (re.compile(r"\b(?:(?:hf|gh[pousr])_[A-Za-z0-9]{20,}|sk-[\w-]{32,})"), _REMOVED),
    (re.compile(r"(://)[^/\s@|]+@"), r"\1"),
    (re.compile(rf"([?&](?:{_SECRET_NAME}|key|sig)=)[^&\s|\"]*", re.IGNORECASE), rf"\1{_REMOVED}"),
)
_ROOT = r"(?:/(?!/)|~[\w.-]*/|\.\.?[/\\]|[A-Za-z]:[/\\]|\\\\)"
_WHOLE_PATH = re.compile(rf"(?:evaluate:)?({_ROOT}.+?)(?:@[0-9a-f]{{7}})?")
_PATH_IN_TEXT = re.compile(rf"(?<![\w/.~\\)\]]){_ROOT}(?:[^\s|\"'/\\]+[/\\]+)+(?=[^\s|\"'/\\])")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')


class Scrubber:
    """A path becomes its last part. Paths that would then read the same are numbered, so that names stay apart."""

    def __init__(self, description: Any) -> None:
        self._names: dict[str, str] = {}
        for path in (path for text in _texts(description) for path in _paths(text)):
            if path not in self._names:
                name = re.split(r"[/\\]", path.rstrip("/\\"))[-1]
                self._names[path] = f"{name} ({len(self._names) + 1})" if name in self._names.values() else name
        self._names |= {json.dumps(path, ensure_ascii=False)[1:-1]: name for path, name in self._names.items()}
        longest_first = "|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
        self._known = re.compile(rf"(?<![\w/])(?:{longest_first or '(?!)'})")

    def __call__(self, value: Any) -> Any:
        """Any JSON, with its texts and its keys scrubbed."""
        if isinstance(value, dict):
            return {self(key): _REMOVED if _is_secret(key, each) else self(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self(each) for each in value]
        if not isinstance(value, str):
            return value
        for pattern, replacement in _SECRETS:
            value = pattern.sub(replacement, value)
        return _PATH_IN_TEXT.sub("", self._known.sub(lambda match: self._names[match[0]], value))


def _is_secret(key: str, value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(_SECRET_NAME, key, re.IGNORECASE))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)


def _paths(text: str) -> Iterator[str]:
    """A text that is a path, or the values of a signature that are. Only there can a path's spaces be told."""
    values = [text]
    if "|" in text:
        values = [part.partition(":")[2] for part in text.split("|")]
        values += [json.loads(quoted) for quoted in _QUOTED.findall(text) if _is_json(quoted)]
    yield from (match[1] for value in values if (match := _WHOLE_PATH.fullmatch(value)))


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True
