"""The names of tables, figures and datasets, as files' names and as headings."""

import hashlib
import re

NUMBERED = re.compile(r"(table|figure)[-_ ]?([0-9]{1,4})", re.IGNORECASE | re.ASCII)
_DATASET_TITLES = {"xsum": "XSum", "cnndm": "CNN/DM"}


def file_stem(name: str, reserved: str = "") -> str:
    """A name that is safe in any file system and in TeX. Different names get different stems."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", name) and name != reserved.lower():
        return name
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:8]
    return "-".join([*re.findall(r"[a-z0-9]+", name.lower()[:50]), digest])


def heading(name: str) -> str:
    """`table-1` as `Table 1`; any other name as it is."""
    return f"{match[1].capitalize()} {match[2]}" if (match := NUMBERED.fullmatch(name)) else name


def dataset_title(name: str) -> str:
    """A dataset's name as papers print it."""
    return _DATASET_TITLES.get(name, name)
