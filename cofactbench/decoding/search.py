"""Batched beam search over any scorer. It chooses what transformers' `generate` chooses; one beam is greedy search.

Shapes: D documents, B beams, K candidates, V tokens, T steps so far.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from cofactbench.decoding.backbone import Source, SpecialTokens
from cofactbench.decoding.options import Search
from cofactbench.decoding.scorer import Hypothesis, Scorer, Survivors
from cofactbench.errors import CofactError

_BLOCK = 128


@torch.inference_mode()
def search(scorer: Scorer, sources: Sequence[Source], options: Search) -> list[list[Hypothesis]]:
    """Each source's final hypotheses, best first."""
    special = scorer.backbone.special
    scorer.admit(sources)
    beams = _Beams(len(sources), options, special, scorer.backbone.device)
    for step in range(1, options.max_new_tokens + 1):
        last_tokens, parents = beams.tokens[..., -1], beams.rows[..., -1]
        if step == options.max_new_tokens and special.forced_eos is not None:
            candidates = _forced(special.forced_eos, last_tokens)
        elif step == 1 and special.forced_bos is not None:
            scorer.skip(last_tokens, parents)
            candidates = _forced(special.forced_bos, last_tokens)
        else:
            scores = scorer.step(last_tokens.contiguous(), parents.contiguous())
            if step <= options.min_new_tokens:
                scores[..., special.eos] = -torch.inf
            _ban_repeats(scores, beams.tokens, options.no_repeat_ngram_size)
            # With twice the beams, enough candidates go on even if every beam proposes EOS.
            candidates = _best(scores, beams.totals, 2 * options.num_beams)
        ended = beams.advance(*candidates, step)
        if all(ended):
            break
        if any(ended):
            survivors = Survivors(ended, parents)
            beams.retire(survivors)
            scorer.retire(survivors)
    if not all(beams.finished):
        raise CofactError("The search ended with no hypothesis: the model's scores are NaN, or every token is banned.")
    return [sorted(found, key=lambda h: -h.score)[: options.num_beams] for found in beams.finished]


def _forced(token: int, like: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    rows = torch.arange(like.shape[1], device=like.device).expand_as(like)
    return rows, torch.full_like(like, token), torch.zeros_like(like, dtype=torch.float32)


def _ban_repeats(scores: Tensor, tokens: Tensor, size: int) -> None:
    """Ban each token that would complete an n-gram that its beam already has."""
    if 0 < size <= tokens.shape[2]:
        grams = tokens.unfold(2, size, 1)  # [D, B, T - n + 1, n]
        repeats = (grams[..., :-1] == tokens[:, :, None, tokens.shape[2] - size + 1 :]).all(-1)
        scores.scatter_add_(2, grams[..., -1], torch.where(repeats, -torch.inf, 0.0))


def _best(scores: Tensor, totals: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """The rows, tokens and scores of the best continuations, each [D, K].

    They lie in the K blocks of the vocabulary with the highest maxima, and a maximum is far cheaper than a top-k.
    """
    size = scores.shape[2]
    whole = size - size % _BLOCK
    maxima = [scores[..., :whole].unflatten(2, (whole // _BLOCK, _BLOCK)).amax(3)]
    if whole < size:
        maxima.append(scores[..., whole:].amax(2, keepdim=True))
    block_totals = torch.cat(maxima, 2) + totals[..., None]
    per_row = block_totals.shape[2]
    blocks = block_totals.flatten(1).topk(min(count, block_totals[0].numel())).indices
    rows = blocks // per_row  # [D, K]
    tokens = (blocks % per_row * _BLOCK)[..., None] + torch.arange(_BLOCK, device=scores.device)  # [D, K, block]
    outside, tokens = tokens >= size, tokens.clamp(max=size - 1)
    values = scores.flatten(1).gather(1, (rows[..., None] * size + tokens).flatten(1)).view_as(tokens)
    values = values.masked_fill(outside, -torch.inf)
    best = (values + totals.gather(1, rows)[..., None]).flatten(1).topk(min(count, values[0].numel())).indices
    return rows.gather(1, best // _BLOCK), tokens.flatten(1).gather(1, best), values.flatten(1).gather(1, best)


class _Beams:
    """The live beams, which begin with the start token, and the hypotheses that have finished."""

    def __init__(self, count: int, options: Search, special: SpecialTokens, device: torch.device) -> None:
        self.options, self.eos = options, special.eos
        self.documents = list(range(count))
        self.finished: list[list[Hypothesis]] = [[] for _ in range(count)]
        self.finished_scores = torch.full((count, options.num_beams), -torch.inf, device=device)
        self.tokens = torch.full((count, 1, 1), special.start, device=device)  # [D, B, T]
        self.rows = torch.zeros_like(self.tokens)
        self.token_scores = torch.zeros(count, 1, 1, device=device)
        self.totals = torch.zeros(count, 1, device=device)

    def advance(self, rows: Tensor, tokens: Tensor, scores: Tensor, step: int) -> list[bool]:
        """Take the candidates, best first, and say which documents have ended."""
        width = self.options.num_beams

        def extend(history: Tensor, new: Tensor) -> Tensor:
            return torch.cat([history.take_along_dim(rows[..., None], 1), new[..., None]], 2)

        histories = extend(self.tokens, tokens), extend(self.token_scores, scores), extend(self.rows, rows)
        totals = self.totals.gather(1, rows) + scores
        at_limit = step == self.options.max_new_tokens
        stops = (tokens == self.eos) | at_limit

        finishing = (stops & totals.isfinite())[:, :width]  # an EOS ranked below the beam width is dropped
        final = totals[:, :width] / step**self.options.length_penalty
        merged = torch.cat([self.finished_scores, final.masked_fill(~finishing, -torch.inf)], 1)
        self.finished_scores = merged.topk(width).values

        going_on = stops.to(torch.uint8).argsort(dim=1, stable=True)[:, :width]
        self.totals = totals.masked_fill(stops, -torch.inf).gather(1, going_on)
        self.tokens, self.token_scores, self.rows = (h.take_along_dim(going_on[..., None], 1) for h in histories)

        flags = torch.cat([finishing, self._ended(step)[:, None]], 1).cpu()  # the step's wait for the device
        if len(places := flags[:, :-1].nonzero()):
            where = tuple(places.to(rows.device).T)
            lists = [history[where][:, 1:].tolist() for history in histories]
            for place, ids, values, path, score in zip(
                places[:, 0].tolist(), *lists, final[where].tolist(), strict=True
            ):
                self.finished[self.documents[place]].append(Hypothesis(ids, values, path, score, at_limit))
        return [at_limit or ended for ended in flags[:, -1].tolist()]

    def _ended(self, step: int) -> Tensor:
        """transformers' rule: stop with a full set of hypotheses, at once or when no live beam is likely to win."""
        options, worst = self.options, self.finished_scores[:, -1]
        if options.early_stopping is True or options.num_beams == 1:
            return worst.isfinite()
        length = options.max_new_tokens if options.early_stopping == "never" and options.length_penalty > 0 else step
        ended: Tensor = self.totals[:, 0] / length**options.length_penalty <= worst
        return ended

    def retire(self, survivors: Survivors) -> None:
        self.documents = survivors.among(self.documents)
        self.finished_scores, self.totals = survivors(self.finished_scores), survivors(self.totals)
        self.tokens, self.rows, self.token_scores = map(survivors, (self.tokens, self.rows, self.token_scores))
