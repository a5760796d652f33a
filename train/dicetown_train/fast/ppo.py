"""The update: clipped PPO over the legal actions alone."""

import numpy as np
import torch
from torch import Tensor

from dicetown_train.fast.network import HandsNetwork
from dicetown_train.fast.rollouts import UNFINISHED, Collector, Rollout, advantages
from dicetown_train.league import League
from dicetown_train.learner import Learner, resolve_device
from dicetown_train.recipe import Recipe, scheduled

_NEVER = -1e4  # The logit of padding. A true -inf would make the entropy NaN.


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
        self._recipe, self._device = recipe, resolve_device(recipe.device)
        self._model = HandsNetwork(recipe.ppo.layers).to(self._device)
        self.parameters = dict(self._model.named_parameters())
        # Muon suits the hidden matrices; AdamW takes the outputs and biases.
        hidden = [layer.get_parameter("weight") for layer in self._model.trunk]
        rest = [p for p in self._model.parameters() if all(p is not h for h in hidden)]
        self.optimizers = [
            torch.optim.AdamW(rest, eps=1e-5, weight_decay=0, fused=self._device.type != "mps"),
            torch.optim.Muon(
                hidden, weight_decay=0.01, momentum=0.9, adjust_lr_fn="match_rms_adamw"
            ),
        ]
        self._collector = Collector(recipe, league, seed)
        rows = recipe.ppo.rollout + recipe.ppo.games
        self._rollout = Rollout.empty(rows, _quickest_dtype(self._device), self._device)
        self._stream = np.random.default_rng([seed, 2])

    def improve(self, progress: float) -> tuple[int, dict[str, float]]:
        recipe, ppo, rollout = self._recipe, self._recipe.ppo, self._rollout
        for optimizer in self.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = scheduled(ppo.learning_rate, ppo.final_learning_rate, progress)
        entropy_weight = scheduled(ppo.entropy, ppo.final_entropy, progress)
        win_share = scheduled(recipe.win_share, recipe.final_win_share, progress)
        imitation_weight = 0.0
        if lessons := recipe.imitation:
            imitation_weight = scheduled(lessons.weight, 0, progress * recipe.steps / lessons.steps)
        if not imitation_weight:
            self._collector.teacher = None

        starts = self._collector.collect(self._model, rollout, win_share)
        steps = starts[-1]
        gains = advantages(rollout, starts, ppo.discount, ppo.gae_lambda)
        returns = gains + rollout.values[:steps]
        finished = np.flatnonzero(rollout.following[:steps] != UNFINISHED)
        gains = (gains - gains[finished].mean()) / (gains[finished].std() + 1e-8)

        figures = []
        for _ in range(ppo.epochs):
            shuffled = self._stream.permutation(finished)
            for rows in np.array_split(shuffled, max(round(len(finished) / ppo.minibatch), 1)):
                targets = (rollout.chosen, rollout.taught, rollout.log_chances, gains, returns)
                on_device = (
                    torch.from_numpy(a).to(self._device)
                    for a in (rows, *(t[rows] for t in targets))
                )
                figures.append(self._descend(entropy_weight, imitation_weight, *on_device))
        names = ("value_loss", "entropy", "approx_kl", "clip_fraction")
        return steps, dict(zip(names, torch.stack(figures).mean(0).tolist(), strict=True))

    def _descend(
        self,
        entropy_weight: float,
        imitation_weight: float,
        rows: Tensor,
        chosen: Tensor,
        taught: Tensor,
        old_log_chances: Tensor,
        gains: Tensor,
        returns: Tensor,
    ) -> Tensor:
        ppo, rollout = self._recipe.ppo, self._rollout
        inputs = (rollout.features, rollout.outputs, rollout.hands)
        logits, values = self._model(*(tensor.index_select(0, rows) for tensor in inputs))
        allowed = rollout.allowed.index_select(0, rows)
        log_chances = torch.where(allowed, logits, _NEVER).log_softmax(1)
        entropy = -(log_chances.exp() * log_chances).sum(1).mean()
        log_ratio = log_chances.gather(1, chosen[:, None])[:, 0] - old_log_chances
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - ppo.clip, 1 + ppo.clip)
        policy_loss = -torch.minimum(gains * ratio, gains * clipped).mean()
        value_loss = (values - returns).square().mean()

        loss = policy_loss + ppo.value_weight * value_loss - entropy_weight * entropy
        if imitation_weight:
            loss += imitation_weight * torch.nn.functional.nll_loss(log_chances, taught)

        self._model.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._model.parameters(), ppo.max_grad_norm)
        for optimizer in self.optimizers:
            optimizer.step()
        approx_kl, clip_fraction = (ratio - 1 - log_ratio).mean(), (ratio != clipped).float().mean()
        return torch.stack([value_loss, entropy, approx_kl, clip_fraction]).detach()
