"""A run's data: one dataset, where it comes from, and the examples to evaluate and train on."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from cofactbench import registry
from cofactbench.data import Dataset, has_split, load_split, split_files, subset, without_overlap
from cofactbench.data.paths import expanded, stem_of
from cofactbench.errors import CofactError
from cofactbench.options import Options
from cofactbench.records import Example
from cofactbench.store import Store, digest, stamp

T = TypeVar("T")

_HELD_OUT = 96

logger = logging.getLogger(__name__)


@dataclass
class Corpus:
    dataset: Dataset
    options: Options
    path: str | None = None
    """What `--data` puts in place of the dataset's own source."""
    store: Store | None = None
    """Remembers the training set's key and size, so that a run which trains nothing need not read it."""
    _splits: dict[str, list[Example]] = field(default_factory=dict)
    _stamps: dict[str, str] = field(default_factory=dict)
    """The state of each split's files when they were first read or relied on."""

    def split(self, name: str) -> list[Example]:
        if name not in self._splits:
            if self._source and self._stamps.setdefault(name, now := self._stamp(name)) != now:
                raise CofactError(f"The {name!r} split of {self.dataset.name} changed just now. Run the command again.")
            examples = list(self.dataset.load(name))
            if not examples or not all(isinstance(example, Example) for example in examples):
                raise CofactError(
                    f"The {name!r} split of {self.dataset.name} must be a list of Example, and not empty."
                )
            if len({example.id for example in examples}) < len(examples):
                raise CofactError(f"The {name!r} split of {self.dataset.name} repeats an id.")
            self._splits[name] = examples
        return self._splits[name]

    def size(self, name: str) -> int:
        return self._remembered("size", [name], lambda: len(self.split(name)))

    def has(self, name: str) -> bool:
        if self._source:
            return has_split(self._source, name)
        try:
            self.split(name)
        except (CofactError, LookupError):
            return False
        return True

    @cached_property
    def examples(self) -> list[Example]:
        """Those to evaluate on, in the input's order."""
        return subset(self.split(self.options.split), self.options.limit)

    @property
    def train(self) -> list[Example]:
        return self._training[0]

    @property
    def held_out(self) -> list[Example]:
        """A few examples on which training reports."""
        return self._training[1]

    @cached_property
    def trained_on(self) -> int:
        """How many of the examples are training articles, which only `--split train` allows."""
        return without_overlap(self.examples, self.train)[1] if self.options.split.lower().startswith("train") else 0

    @property
    def train_key(self) -> str:
        return self._train_identity[0]

    @property
    def train_size(self) -> int:
        return self._train_identity[1]

    @property
    def held_out_key(self) -> str:
        return self._train_identity[2]

    @cached_property
    def _train_identity(self) -> tuple[str, int, str]:
        def find() -> tuple[str, int, str]:
            train, held_out = ([digest(e.document, e.reference) for e in own] for own in self._training)
            return digest(train), len(train), digest(sorted(held_out))

        splits = ["train", "validation", "test", *self._other_split]
        key, size, held_out = self._remembered(("training", self.options.train_limit), splits, find)
        return key, size, held_out

    @property
    def _other_split(self) -> list[str]:
        """The split to evaluate on, unless it is one of the usual three."""
        return [] if self.options.split.lower() in ("train", "training", "validation", "test") else [self.options.split]

    @property
    def _source(self) -> str | None:
        return self.path or self.dataset.source

    def _stamp(self, name: str) -> str:
        return stamp(*split_files(self._source or "", name))

    def _remembered(self, what: object, splits: Sequence[str], find: Callable[[], T]) -> T:
        """`find()`, as JSON. It is called again only when the splits' files, or the code that reads them, change."""
        if self.store is None or not self._source:
            return find()
        self._stamps.update({name: self._stamp(name) for name in splits if name not in self._stamps})
        if not self._stamps[splits[0]]:  # `datasets` may be set to hold its data in memory
            return find()
        code = stamp(Path(__file__), *sorted(Path(__file__).with_name("data").glob("*.py")))
        stamps = [(name, self._stamps[name]) for name in splits]
        key = digest("corpus", what, stamps, code, self.options.encoding, self.options.column)
        return self.store.remembered(key, find)

    @cached_property
    def _training(self) -> tuple[list[Example], list[Example]]:
        """Neither `--limit` nor the order of the files' rows changes these."""
        train = self._with_references("train")
        if not train:
            raise CofactError(f"Training needs references, and the train split of {self.dataset.name} has none.")
        others = [example for name in ("validation", "test") if self.has(name) for example in self.split(name)]
        others += [example for name in self._other_split for example in self.split(name)]
        train, leaked = without_overlap(train, others)
        if leaked:
            logger.warning("%d training articles are also in the validation or test split, and are left out.", leaked)
        held_out = subset(self._with_references("validation"), _HELD_OUT) if self.has("validation") else []
        if not held_out and (count := min(_HELD_OUT, len(train) // 10)):
            held_out = subset(train, count)
            train, _ = without_overlap(train, held_out)
        if not train:
            raise CofactError("Every training article is also in the validation or test split.")
        chosen = subset(train, self.options.train_limit)
        return sorted(chosen, key=lambda example: (example.document, example.reference)), held_out

    def _with_references(self, name: str) -> list[Example]:
        usable = [e for e in self.split(name) if e.document.strip() and e.reference and e.reference.strip()]
        if usable and (count := len(self.split(name)) - len(usable)):
            logger.warning("%d examples of the %s split lack a document or a reference, and are left out.", count, name)
        return usable


def corpora(options: Options, store: Store | None = None) -> list[Corpus]:
    """What `--dataset` and `--data` name. No data is read yet."""
    if options.data is None:
        return [Corpus(registry.find("dataset", name), options, store=store) for name in options.dataset or ["sample"]]
    if not options.dataset:
        name = stem_of(expanded(options.data).resolve()) or "data"
        # A folder that happens to be called xsum is still the user's own corpus, with the general settings.
        name = f"{name} (own)" if name.lower() in registry.names("dataset") else name
        own = Dataset(name, name, partial(load_split, options.data, options=options.reading))
        return [Corpus(own, options, options.data, store)]
    found = []
    for dataset in (registry.find("dataset", name) for name in options.dataset):
        folder = expanded(options.data) / dataset.name
        path = str(folder) if len(options.dataset) > 1 or folder.is_dir() else options.data
        local = replace(dataset, load=partial(load_split, path, options=options.reading), note="")
        found.append(Corpus(local, options, path, store))
    return found
