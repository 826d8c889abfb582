"""Loading checkpoints whole, with no remote code."""

from pathlib import Path
from typing import Any

import torch
import transformers

from cofactbench.errors import CofactError, first_line

# PEGASUS's sinusoids are not in its checkpoints, and BART's output bias is zero where it is absent.
_REBUILT = ("embed_positions.weight", "final_logits_bias")


def _quieten() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


def load_tokenizer(folder: Path) -> Any:
    _quieten()
    try:
        return transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:
        raise CofactError(f"Cannot load the tokenizer in {folder}: {error}") from error


def load_model(auto_class: str, folder: Path, dtype: torch.dtype, **options: Any) -> Any:
    """The checkpoint as transformers' class of that name, in eval mode. One with weights missing is refused."""
    _quieten()
    try:
        model, info = getattr(transformers, auto_class).from_pretrained(
            folder, dtype=dtype, trust_remote_code=False, output_loading_info=True, **options
        )
    except Exception as error:
        raise CofactError(f"Cannot load {folder} as {auto_class}: {first_line(error)}.") from error
    rebuilt = _REBUILT if model.config.model_type == "pegasus" else _REBUILT[1:]
    if missing := sorted(key for key in info["missing_keys"] if not key.endswith(rebuilt)):
        raise CofactError(
            f"The checkpoint {folder} lacks weights that {auto_class} needs ({', '.join(missing[:3])}), "
            "so its output would be random."
        )
    return model.eval()
