"""What every format for people does to users' text first."""

import re
import unicodedata

_DIRECTION_CONTROLS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def one_line(text: str) -> str:
    """White space as single spaces, and a visible sign for each character that would steer a terminal."""
    return "".join("\ufffd" if _is_control(character) else character for character in re.sub(r"\s+", " ", text))


def _is_control(character: str) -> bool:
    return unicodedata.category(character) in ("Cc", "Cs") or (
        unicodedata.bidirectional(character) in _DIRECTION_CONTROLS
    )
