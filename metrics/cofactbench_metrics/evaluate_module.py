"""Any metric of Hugging Face's evaluate library."""

import json
import os
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, JsonValue

from cofactbench import CofactError, Context, Metric, Sample, Score, Scores, Settings, digest


class EvaluateSettings(Settings):
    module: str = ""
    """A name on the Hub, a script, or a folder with a script of its own name. Its code is run."""
    config: str | None = None
    """The module's configuration, if it has several."""
    key: str | None = None
    """Which output is the score. By default the only number, or the one named `score` or after the module."""
    against: Literal["reference", "document"] = "reference"
    """What the module gets as its references."""
    best: Literal["max", "min"] | None = None
    """Which score counts, where a summary has several references and the module takes one."""
    options: Annotated[dict[str, JsonValue], BeforeValidator(lambda v: json.loads(v) if isinstance(v, str) else v)] = {}  # noqa: RUF012
    """Further arguments of the module's `compute`, as a JSON object."""


class EvaluateModule(Metric[EvaluateSettings]):
    """A metric of the evaluate library, as `evaluate:NAME_OR_PATH`, computed for each summary."""

    settings_type = EvaluateSettings
    argument = "module"
    departures = "The mean is over summaries, so a corpus-level metric such as BLEU differs from its corpus figure."
    higher_is_better = None
    needs_reference = True

    def __init__(self, settings: EvaluateSettings) -> None:
        super().__init__(settings)
        self.needs_reference = settings.against == "reference"

    def fingerprint(self) -> str:
        """A local script's text, with that of the scripts beside it in a module's folder."""
        path = self._path
        files = sorted(path.glob("*.py")) if self.settings.module and path.is_dir() else [path] * path.is_file()
        return digest([file.read_bytes().hex() for file in files]) if files else ""

    def prepare(self, context: Context) -> None:
        if not {"predictions", "references"} <= set(self._features[0]):
            raise CofactError(
                f"evaluate:{self.settings.module} takes {', '.join(self._features[0])}, not predictions and references."
            )

    def score(self, samples: list[Sample], context: Context) -> Scores:
        return [self._score(sample) for sample in samples]

    @property
    def _path(self) -> Path:
        """`Path.expanduser` would raise where `~` names no user."""
        return Path(os.path.expanduser(self.settings.module))  # noqa: PTH111

    @cached_property
    def _module(self) -> Any:
        import evaluate

        name = self.settings.module
        if not name:
            raise CofactError("Name the module, as in evaluate:bleu or evaluate:path/to/script.py.")
        path = self._path
        if not path.exists() and (name.endswith(".py") or name.startswith((".", "/", "~"))):
            raise CofactError(f"Cannot load evaluate:{name}: there is no such file.")
        try:
            return evaluate.load(str(path) if path.exists() else name, self.settings.config, keep_in_memory=True)
        except Exception as error:
            raise CofactError(f"Cannot load evaluate:{name}: {error}") from error

    @property
    def _features(self) -> list[Any]:
        """The shapes of input that the module takes."""
        features = self._module.features
        return features if isinstance(features, list) else [features]

    def _score(self, sample: Sample) -> Score:
        texts = list(sample.references) if self.settings.against == "reference" else [sample.document]
        takes_list = any(hasattr(features["references"], "feature") for features in self._features)
        if len(texts) > 1 and not takes_list and not self.settings.best:
            raise CofactError(
                f"{sample.id!r} has several references, and evaluate:{self.settings.module} takes one. "
                "Say which score is the best with the setting `best`: max, or min for an error rate."
            )
        sources = {"sources": [sample.document]} if "sources" in self._features[0] else {}
        try:
            results = [
                self._module.compute(
                    predictions=[sample.summary], references=[each], **sources, **self.settings.options
                )
                for each in ([texts] if takes_list else texts)
            ]
        except Exception as error:
            if not any(map(str.isalnum, sample.summary)):  # BLEU, for one, divides by the summary's length
                return Score(None, {"error": str(error)})
            raise CofactError(f"evaluate:{self.settings.module} failed on {sample.id!r}: {error!r}") from error
        outputs = [_numbers(result) for result in results]
        key = self._key(outputs[0])
        best = (min if self.settings.best == "min" else max)(outputs, key=lambda numbers: numbers[key])
        return Score(best[key], {name: value for name, value in best.items() if abs(value) < float("inf")})

    def _key(self, numbers: dict[str, float]) -> str:
        usual = [*numbers] if len(numbers) == 1 else ["score", self._module.name, Path(self.settings.module).stem]
        for key in [self.settings.key] if self.settings.key else usual:
            if key in numbers:
                return key
        raise CofactError(
            f"evaluate:{self.settings.module} gives {', '.join(numbers) or 'no number'}. Choose with the setting `key`."
        )


def _numbers(result: Any) -> dict[str, float]:
    """The outputs that are one number, or a list with the one summary's number."""
    named = result if isinstance(result, dict) else {"score": result}
    single = {key: value[0] if isinstance(value, list) and len(value) == 1 else value for key, value in named.items()}
    return {key: float(value) for key, value in single.items() if isinstance(value, Real)}
