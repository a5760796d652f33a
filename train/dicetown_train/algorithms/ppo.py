"""The update: clipped PPO over the legal actions alone. Threads share the games and gradients."""

import math
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from threading import Event

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dicetown_agents.policies.scoring import EARNING, WINNING
from dicetown_env.compiler import Array
from dicetown_env.core.state import MAX_LEGAL
from dicetown_train.algorithms.collector import Collector
from dicetown_train.algorithms.league import League
from dicetown_train.algorithms.learner import Learner, resolve_device
from dicetown_train.algorithms.rollouts import UNTAUGHT, Minibatch, Rollout
from dicetown_train.models.hands import HandsNetwork, logits
from dicetown_train.recipes.recipe import Recipe, scheduled

_NEVER = -1e9  # The logit of padding. A true -inf would make the entropy NaN.
_FIGURES = ("value_loss", "entropy", "approx_kl", "clip_fraction")

Part = tuple[Rollout, Array]  # The rows that one rollout gives to a minibatch.


def _quickest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


class FastLearner(Learner):
    network = "hands"

    def __init__(self, recipe: Recipe, league: League, seed: int) -> None:
        self._recipe, device = recipe, resolve_device(recipe.device)
        self._model = HandsNetwork(recipe.ppo.layers).to(device)
        self.parameters = dict(self._model.named_parameters())
        # Muon suits the hidden matrices; AdamW takes the outputs and biases.
        hidden = self._model.hidden_weights
        rest = [p for p in self._model.parameters() if all(p is not h for h in hidden)]
        self.optimizers = [
            torch.optim.AdamW(rest, eps=1e-6, weight_decay=0, fused=device.type != "mps"),
            torch.optim.Muon(
                hidden, weight_decay=0.01, momentum=0.9, adjust_lr_fn="match_rms_adamw"
            ),
        ]
        self._collectors = [
            Collector(recipe, league, seed, thread, _quickest_dtype(device), device)
            for thread in range(recipe.threads)
        ]
        # CPU threads share each minibatch. A GPU does better with it whole, so there it comes from
        # as few rollouts as can fill it.
        fewest = math.ceil(recipe.threads * recipe.ppo.minibatch / recipe.ppo.rollout)
        self._parts = recipe.threads if device.type == "cpu" else fewest
        self._stream = np.random.default_rng([seed, 2])
        self._follow_schedules(0)

    def _follow_schedules(self, progress: float) -> None:
        recipe, ppo = self._recipe, self._recipe.ppo
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = scheduled(ppo.learning_rate, ppo.final_learning_rate, progress)
        self._entropy_weight = scheduled(ppo.entropy, ppo.final_entropy, progress)
        self._win_share = scheduled(recipe.win_share, recipe.final_win_share, progress)
        self._imitation_weight = 0.0
        if lessons := recipe.imitation:
            lessons_done = progress * recipe.steps / lessons.steps
            self._imitation_weight = scheduled(lessons.weight, 0, lessons_done)
        if not self._imitation_weight:
            for collector in self._collectors:
                collector.teacher = None

    def improve(self, progress: float) -> tuple[int, dict[str, float]]:
        self._follow_schedules(progress)
        threads, stop = self._recipe.threads, Event()
        figures: list[Tensor] = []
        with ThreadPoolExecutor(threads) as pool:
            each = pool.map if threads > 1 else map
            try:
                rollouts = list(each(self._gather, self._collectors, repeat(stop)))
            finally:  # Or Ctrl-C would wait for the threads to fill their rollouts.
                stop.set()
            for parts in self._minibatches(rollouts):
                gradients, found = zip(*each(self._gradients, parts), strict=True)
                self._descend(gradients)
                figures += found
        means = torch.stack(figures).mean(0).tolist()
        return sum(map(len, rollouts)), dict(zip(_FIGURES, means, strict=True))

    def _gather(self, collector: Collector, stop: Event) -> Rollout:
        rollout = collector.collect(self._model, stop)
        rollout.look_back(self._recipe.ppo, self._win_share)
        return rollout

    def _minibatches(self, rollouts: list[Rollout]) -> list[list[Part]]:
        rounds = zip(*map(self._shuffled, rollouts), strict=True)
        parts = [part for picks in rounds for part in zip(rollouts, picks, strict=True)]
        return [parts[first : first + self._parts] for first in range(0, len(parts), self._parts)]

    def _shuffled(self, rollout: Rollout) -> Array:
        """The rows of each part. To make all one size, a few come twice or not at all."""
        ppo, finished = self._recipe.ppo, rollout.finished()
        count = math.ceil(ppo.rollout * self._parts / (ppo.minibatch * self._recipe.threads))
        shape = count, ppo.minibatch // self._parts
        passes = (self._stream.permutation(finished) for _ in range(ppo.epochs))
        return np.concatenate([np.resize(rows, shape) for rows in passes])

    def _gradients(self, part: Part) -> tuple[tuple[Tensor, ...], Tensor]:
        loss, figures = self._loss(Rollout.minibatch(*part))
        return torch.autograd.grad(loss, list(self.parameters.values())), figures

    def _loss(self, batch: Minibatch) -> tuple[Tensor, Tensor]:
        ppo, judged = self._recipe.ppo, self._model.judge(batch.features)
        of_moves = logits(judged, batch.rows, batch.traits, batch.outputs, batch.gains)
        padded = of_moves.new_full((len(batch.features), MAX_LEGAL), _NEVER)
        log_chances = padded.index_put((batch.rows, batch.columns), of_moves).log_softmax(1)
        entropy = -(log_chances.softmax(1) * log_chances).sum(1).mean()
        log_ratio = log_chances.gather(1, batch.chosen[:, None])[:, 0] - batch.log_chances
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - ppo.clip, 1 + ppo.clip)
        policy_loss = -torch.minimum(batch.advantages * ratio, batch.advantages * clipped).mean()

        verdicts = self._model.verdicts(judged, batch.traits[batch.firsts + batch.chosen])
        value_loss = functional.binary_cross_entropy_with_logits(
            verdicts[:, WINNING], batch.returns[:, WINNING]
        ) + functional.mse_loss(verdicts[:, EARNING], batch.returns[:, EARNING])

        loss = policy_loss + ppo.value_weight * value_loss - self._entropy_weight * entropy
        if self._imitation_weight:
            straying = functional.nll_loss(
                log_chances, batch.taught, ignore_index=UNTAUGHT, reduction="none"
            )
            loss += self._imitation_weight * straying.mean()
        approx_kl, clip_fraction = (ratio - 1 - log_ratio).mean(), (ratio != clipped).float().mean()
        return loss, torch.stack([value_loss, entropy, approx_kl, clip_fraction]).detach()

    def _descend(self, gradients: tuple[tuple[Tensor, ...], ...]) -> None:
        for parameter, *by_part in zip(self.parameters.values(), *gradients, strict=True):
            parameter.grad = torch.stack(by_part).mean(0)
        torch.nn.utils.clip_grad_norm_(self._model.parameters(), self._recipe.ppo.max_grad_norm)
        for optimizer in self.optimizers:
            optimizer.step()
