"""A metric with a model and settings:

cofactbench score outputs.jsonl --plugin examples/model_metric.py --metrics similarity --set similarity.max_tokens=128
"""

import numpy as np
from pydantic import Field

from cofactbench import Context, Metric, ModelName, Sample, Settings, metric


class SimilaritySettings(Settings):
    model: ModelName = "sentence-transformers/all-MiniLM-L6-v2"
    """An encoder whose mean state stands for a text."""
    max_tokens: int = Field(256, ge=8, le=512)
    """How much of each text it reads."""


@metric("similarity")
class Similarity(Metric[SimilaritySettings]):
    """Cosine between the embeddings of the summary and of the source's start."""

    settings_type = SimilaritySettings
    bounds = (-1.0, 1.0)

    def score(self, samples: list[Sample], context: Context) -> list[float]:
        documents = self.embed([sample.document for sample in samples], context)
        summaries = self.embed([sample.summary for sample in samples], context)
        return [float(np.dot(*pair)) for pair in zip(documents, summaries, strict=True)]

    def embed(self, texts: list[str], context: Context) -> list[list[float]]:
        """Unit vectors. They are stored, so an article is embedded once for all systems."""
        name, limit = self.settings.model, self.settings.max_tokens

        def compute(new: list[str]) -> list[list[float]]:
            tokenizer, model = context.tokenizer(name), context.model("AutoModel", name)

            def run(rows: list[list[int]]) -> list[list[float]]:
                batch = tokenizer.pad({"input_ids": rows}, return_tensors="pt").to(context.device)
                sums = (model(**batch).last_hidden_state.float() * batch["attention_mask"][..., None]).sum(1)
                return list((sums / sums.norm(dim=1, keepdim=True)).tolist())

            rows = tokenizer(new, truncation=True, max_length=limit)["input_ids"]
            return context.batched(rows, [len(row) for row in rows], run)

        # Raise the 1 when `compute` changes. The weights of `models` and the dtype join the key by themselves.
        return context.cached(("similarity", 1, limit), texts, compute, models=[name])
