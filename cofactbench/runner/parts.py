"""Trained parts: finding them in the store or under `--trained`, training those that are missing, and exporting."""

import json
import logging
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock

from cofactbench import hub, registry
from cofactbench.backbone_system import BACKBONE_FLAG
from cofactbench.data import write_atomic
from cofactbench.data.paths import expanded
from cofactbench.errors import CofactError
from cofactbench.store import digest
from cofactbench.systems import Part, System
from cofactbench.task import CHECKPOINT_FILE
from cofactbench.team import team

MANIFEST = "part.json"

logger = logging.getLogger(__name__)


@dataclass
class PlacedPart:
    """A part with its key and its folder. A folder with a manifest is whole."""

    system: System[Any]
    part: Part

    @cached_property
    def given(self) -> Path | None:
        """Its folder under `--trained`."""
        trained = self.system.task.corpus.options.trained
        if trained is None:
            return None
        places = [expanded(trained) / place / self.part.name for place in (self.system.task.dataset, "")]
        return next((folder for folder in places if (folder / MANIFEST).is_file()), None)

    @cached_property
    def key(self) -> str:
        system, part, context = self.system, self.part, self.system.context
        if self.given:
            return hub.folder_hash(self.given, context.store, ("*",))
        weights = [context.revision(name) for name in (self._backbone, *part.models) if name]
        code = registry.code_hash("system", system.name)
        data = system.task.corpus.train_key, system.task.seed, context.dtype_name
        held_out = [system.task.corpus.held_out_key] if part.held_out else []
        return digest("part", part.name, code, part.recipe, part.fits, weights, data, *held_out)

    @property
    def folder(self) -> Path:
        return self.given or self.system.context.store.part_folder(self.part.name, self.key)

    @property
    def ready(self) -> bool:
        return (self.folder / MANIFEST).is_file()

    @property
    def manifest(self) -> dict[str, Any]:
        try:
            manifest = dict(json.loads((self.folder / MANIFEST).read_bytes()))
            return manifest | {key: dict(manifest[key]) for key in ("fits", "report")}
        except (ValueError, TypeError, KeyError) as error:
            raise CofactError(f"{self.folder / MANIFEST} is damaged. Train the part again.") from error

    def check(self, changed: Collection[str]) -> None:
        """Refuse a part under `--trained` that is missing, or was made for another backbone or other settings.

        Of training's own settings, only those that the user `changed` must agree with it.
        """
        task, options = self.system.task, self.system.task.corpus.options
        trained = options.trained
        if trained is None:
            return
        if not self.given:
            name = self.system.name
            raise CofactError(f"--trained {trained} has no part {self.part.name!r}. `train {name} -o` writes it.")
        manifest = self.manifest
        ours, theirs = (dict(_by_key(self.part.name, r)) for r in (self.part.recipe, manifest.get("recipe", {})))
        asked = {key: ours[key] for key in changed if key in ours}
        asked |= {"seed": task.seed} if task.seed or "seed" in options.model_fields_set else {}
        for key, value in {**self.part.fits, **asked}.items():
            if (made_for := (theirs | manifest["fits"] | {"seed": manifest.get("seed")}).get(key)) != value:
                raise CofactError(f"{self.given} was trained with {key}={made_for!r}, and this run has {value!r}.")
        if manifest.get("backbone_weights") != self._backbone_weights():
            raise CofactError(
                f"{self.given} was trained on {manifest.get('backbone')}, whose weights are not those of "
                f"{self._backbone}. Name that model with {BACKBONE_FLAG}."
            )

    def ensure(self) -> None:
        """Train the part unless it is there. A second command that needs it waits for the first."""
        if not team().decide(lambda: self.ready):
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{self.folder}.lock") if team().leads else nullcontext():
                if not team().decide(lambda: self.ready):
                    self._train() if team().leads else self._help_train()
                    team().exchange(None)
        self.system.folders[self.part.name] = self.folder

    def export(self, destination: Path) -> Path:
        """Copy the part into `destination`, where it replaces only an earlier part."""
        target, partial = destination / self.part.name, destination / f".{self.part.name}.partial"
        shutil.rmtree(partial, ignore_errors=True)
        shutil.copytree(self.folder, partial)
        if (target / MANIFEST).is_file():
            shutil.rmtree(target)
        return partial.rename(target)

    def _train_into(self, folder: Path) -> dict[str, Any]:
        from accelerate.utils import set_seed

        set_seed(self.system.task.seed)  # for the first weights of new layers
        return dict(self.part.train(folder))

    def _help_train(self) -> None:
        """A process that does not lead resumes from the leader's checkpoint, and what it writes is thrown away."""
        with TemporaryDirectory() as folder:
            Path(folder, CHECKPOINT_FILE).symlink_to(self.folder.absolute() / CHECKPOINT_FILE)
            self._train_into(Path(folder))

    def _train(self) -> None:
        self.system.context.keep_dtype()
        task, report = self.system.task, self._train_into(self.folder)
        manifest = {
            "part": self.part.name,
            "backbone": self._backbone,
            "backbone_weights": self._backbone_weights(),
            "dataset": task.dataset,
            "seed": task.seed,
            "recipe": self.part.recipe,
            "fits": self.part.fits,
            "report": report,
        }
        write_atomic(self.folder / MANIFEST, json.dumps(manifest, indent=2) + "\n")
        for file in self.folder.glob(f"{Path(CHECKPOINT_FILE).stem}.*"):
            file.unlink()
        logger.info("Trained %s. %s", self.part.name, describe_report(report))

    @property
    def _backbone(self) -> str | None:
        return self.system.models().get(BACKBONE_FLAG)

    def _backbone_weights(self) -> str | None:
        return hub.weights_hash(hub.fetch(self._backbone), self.system.context.store) if self._backbone else None


def _by_key(part: str, recipe: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A recipe's values under the keys of `--set`. Those at its top belong to the part's own name."""
    for key, value in json.loads(json.dumps(recipe)).items():
        if isinstance(value, dict):
            yield from _by_key(part, value, f"{prefix}{key}.")
        else:
            yield from ((name, value) for name in (prefix + key, f"{part}.{prefix}{key}") if "." in name)


def describe_report(report: Mapping[str, Any]) -> str:
    return "; ".join(f"{name}: {figure(value)}" for name, value in report.items())


def figure(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(figure, value))
    return f"{value:.3g}" if isinstance(value, float) else str(value)
