"""CoFactSum as a system: its settings per dataset, its two trained parts and its scorer."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from cofactbench.backbone_system import BackboneSystem
from cofactbench.cofactsum.settings import CoFactSumSettings
from cofactbench.cofactsum.static import important_tokens
from cofactbench.errors import CofactError
from cofactbench.systems import Part
from cofactbench.task import Task
from cofactbench.training.negatives import negative_defaults

if TYPE_CHECKING:
    from cofactbench.cofactsum.scorer import Method
    from cofactbench.decoding.backbone import Backbone, Source
    from cofactbench.decoding.scorer import Scorer

PREDICTOR_FILE = "predictor.safetensors"


class CoFactSum(BackboneSystem[CoFactSumSettings]):
    """Subtracts what the backbone would say without the source's important tokens."""

    title = "CoFactSum"
    settings_type = CoFactSumSettings
    labels = dict.fromkeys(("paper", "compact"), "reimplementation")
    source = "Dong, Xie, Li and Shen 2023"
    departures = (
        "Combines logits, as the authors' code does, without that code's cache defects. "
        "DDA's predictor is a regularised logistic regression on sampled positions, labelled by a word diff."
    )

    fast: ClassVar[bool] = False

    @classmethod
    def defaults(cls, task: Task) -> dict[str, Any]:
        defaults = super().defaults(task) | negative_defaults(task.dataset)
        if task.dataset == "cnndm":
            defaults |= {"alpha": 0.05, "beta": 0.01, "rho": 0.5}
        if task.full_size:
            defaults |= {"ict.steps": 50_000, "ict.optimizer": "adafactor", "predictor.positions": 50_000}
            defaults |= {"ict.lr": 5e-4 if task.dataset == "cnndm" else 5e-5}
        return defaults

    @property
    def needs_parser(self) -> bool:
        return self._uses_dda or (self.settings.masking in ("token", "sentence") and not self.settings.control)

    @property
    def important(self) -> Callable[[Sequence[Source]], list[list[bool]]] | None:
        """The static strategy, if any."""
        masking = self.settings.masking
        return None if masking == "dynamic" else partial(important_tokens, strategy=masking, context=self.context)

    def parts(self) -> list[Part]:
        settings, parts = self.settings, []
        if settings.control:
            if settings.alpha + settings.beta >= 1:
                raise CofactError("The control's temperature is 1 / (1 - alpha - beta), so their sum must be below 1.")
            return []
        split = {"masking": settings.masking} | ({"rho": settings.rho} if settings.masking == "dynamic" else {})
        if settings.beta:
            if not (settings.ict.unl_weight or settings.ict.gamma or settings.ict.lambda_):
                raise CofactError("ict.unl_weight, ict.gamma and ict.lambda are all 0. To turn ICT off, set beta=0.")
            recipe = {"version": 1} | settings.ict.model_dump(exclude={"checkpointing"})
            parts.append(Part("ict", self._train_ict, recipe, self.source_settings | split))
        if self._uses_dda:
            settings.negatives.search()  # refuses a clash of lengths before any work
            recipe = {"version": 1} | settings.model_dump(include={"predictor", "negatives"})
            parts.append(Part("dda", self._train_dda, recipe, self.source_settings | split))
        return parts

    def scorer(self, backbone: Backbone) -> Scorer:
        from cofactbench.cofactsum.scorer import CoFactSumScorer
        from cofactbench.decoding.plain import PlainScorer

        if self.settings.control:
            return PlainScorer(backbone, 1 / (1 - self.settings.alpha - self.settings.beta))
        return CoFactSumScorer(backbone, self.method)

    @property
    def method(self) -> Method:
        """The settings with the trained parts, loaded once."""
        return self.context.shared(("method", id(self)), self._load_method)

    @property
    def _uses_dda(self) -> bool:
        return self.settings.dda and not self.settings.control and bool(self.settings.alpha or self.settings.beta)

    def _load_method(self) -> Method:
        from safetensors.torch import load_file

        from cofactbench.cofactsum.dda import Predictor
        from cofactbench.cofactsum.scorer import Method
        from cofactbench.decoding.backbone import Backbone

        settings, folders, device = self.settings, self.folders, self.context.device
        ict = Backbone.load(folders["ict"], device, self.context.dtype).decoder if "ict" in folders else None
        predictor = Predictor(**load_file(folders["dda"] / PREDICTOR_FILE, str(device))) if "dda" in folders else None
        weights = settings.alpha, settings.beta, settings.rho
        return Method(*weights, ict, predictor, settings.space, settings.mask_scope, self.important, self.fast)

    def _train_ict(self, folder: Path) -> Mapping[str, Any]:
        from cofactbench.cofactsum.ict_training import train_ict

        return train_ict(self, folder)

    def _train_dda(self, folder: Path) -> Mapping[str, Any]:
        from safetensors.torch import save_file

        from cofactbench.cofactsum.dda_training import train_predictor

        predictor, report = train_predictor(self)
        save_file({"weight": predictor.weight, "bias": predictor.bias}, folder / PREDICTOR_FILE)
        return report


class CoFactSumFast(CoFactSum):
    """An approximation of CoFactSum, with the same trained parts, that encodes the masked source once."""

    title = "CoFactSum-fast"
    labels = dict.fromkeys(("paper", "compact"), "stand-in")
    departures = (
        "After the first step, newly important tokens are hidden from ECM's decoder, not masked in its encoder."
    )
    fast = True
