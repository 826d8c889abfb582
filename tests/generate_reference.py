"""transformers' `generate`, as the reference for our search."""

from dataclasses import asdict

import torch


def generate(model, backbone, sources, options, **extra):
    """For each source, the tokens of every returned sequence, best first, up to and including EOS."""
    ids = backbone.pad([source.ids for source in sources])
    mask = backbone.pad([[1] * len(source.ids) for source in sources], 0)
    settings = asdict(options)
    if options.num_beams == 1:
        settings |= {"length_penalty": 1.0, "early_stopping": False}
    with torch.inference_mode():
        rows = model.generate(
            ids, attention_mask=mask, do_sample=False, num_return_sequences=options.num_beams, **settings, **extra
        )[:, 1:].tolist()
    eos = backbone.special.eos
    rows = [row[: row.index(eos) + 1] if eos in row else row for row in rows]
    return [rows[start : start + options.num_beams] for start in range(0, len(rows), options.num_beams)]
