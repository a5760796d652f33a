"""Recipes: everything that a training run depends on, checked before any work starts."""

import json
from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from dicetown_agents.loading import IMPORT_PATH, imported
from dicetown_agents.runner import Lineup
from dicetown_env import InputError, Rules
from dicetown_train.recipes.values import (
    PLAYED_WITHOUT_TORCH,
    SELF,
    AgentName,
    HeldOut,
    Layers,
    Model,
    ModelOptions,
    OneOrMore,
    Opponents,
    Partner,
    Places,
    Reward,
    RuleOptions,
    Share,
    Steps,
    Weight,
    in_lower_case,
    unquoted,
)


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        protected_namespaces=(),
        use_attribute_docstrings=True,  # The reference lists them.
    )

    @field_validator("*", mode="before")
    @classmethod
    def _as_meant(cls, value: Any, info: ValidationInfo) -> Any:
        """A number or a list may stand in quotes, but true does not stand for 1."""
        name = str(info.field_name)
        if name not in ("opponents", "start_from", "teacher"):  # A folder may be called 2024.
            value = unquoted(value)
        if isinstance(value, bool) and cls.model_fields[name].annotation is not bool:
            raise InputError(f"{name} is {value}, but it is no switch")
        return value


class Variant(Section):
    share: Share
    """The share of `ppo.games` under these options. Shorter games finish more often."""
    rules: RuleOptions
    """Options laid over the recipe's `rules`."""


class Stage(Section):
    after: Share
    """The share of `steps` after which the stage starts."""
    opponents: Opponents
    """Its opponents, as above."""


class Ppo(Section):
    layers: Layers = Field(default=[256, 256], min_length=1, max_length=16)
    """Widths of a shipped model's layers."""
    games: int = Field(default=256, ge=1, le=65536)
    """Games played side by side."""
    rollout: int = Field(default=8192, ge=64, le=2**20)
    """Decisions gathered for each update."""
    minibatch: int = Field(default=1024, ge=16)
    """Decisions in each gradient step."""
    sequence_length: int = Field(default=16, ge=1, le=1024)
    """Decisions that a recurrent model is unrolled over."""
    epochs: int = Field(default=2, ge=1, le=100)
    """Passes over each rollout."""
    learning_rate: float = Field(default=1e-3, gt=0, le=1)
    """At the start."""
    final_learning_rate: Share | None = None
    """Reached in a straight line."""
    entropy: Share = 0.01
    """Weight of the bonus for varied play."""
    final_entropy: Share | None = None
    """Reached in a straight line."""
    discount: Share = 0.997
    """For each of a seat's own decisions."""
    gae_lambda: Share = 0.92
    """Lower trusts the critic more."""
    critic_lambda: Share | None = None
    """The same for the critic's own targets, if it is to differ."""
    clip: float = Field(default=0.2, gt=0, le=1)
    """How far one update may move the actor."""
    value_weight: Weight = 0.5
    """Weight of the critic's loss."""
    max_grad_norm: float = Field(default=0.5, gt=0)
    """Longer gradients are shortened."""
    average_over: Steps | None = None
    """Policies get the weights' moving average over so many steps."""


class LeagueSettings(Section):
    snapshots: int = Field(default=6, ge=1, le=100)
    """How many past selves are kept."""
    snapshot_every: Steps = 2_000_000
    """Steps between them."""
    alike: Share = 0.5
    """The share of games whose opponents are all one kind."""
    exploiter_share: Share = 0
    """Above 0, exploiters are trained, and are this share of opponents."""
    exploiters: int = Field(default=3, ge=1, le=100)
    """How many are kept."""
    exploiter_every: Steps = 20_000_000
    """Steps between them."""
    exploiter_steps: Steps = 4_000_000
    """Each one's training, which is not counted in `steps`."""
    focus: float = Field(default=0, ge=0, le=32)
    """Weights but `self`'s are scaled by the rate of losing, to this power."""


class Imitation(Section):
    teacher: AgentName = "expert"
    """The agent whose choices the learner is drawn to."""
    keeps: bool = True
    """Whether that goes for keeps too."""
    weight: Weight = 3.0
    """Weight of that loss at the start."""
    steps: Steps = 4_000_000
    """The weight falls to 0 over this many steps."""


class EvaluationSettings(Section):
    every: Steps = 250_000
    """Steps between evaluations, and checkpoints."""
    games: int = Field(default=400, ge=1, le=10**6)
    """Games in each, on held-out seeds."""
    opponents: OneOrMore = "greedy"
    """Who they are played against: an agent, or agents by weight."""

    def opponent_names(self) -> list[str]:
        return [self.opponents] if isinstance(self.opponents, str) else [*self.opponents]

    def against(self) -> str:
        """The opponents in words."""
        if isinstance(self.opponents, str):
            return self.opponents
        return ", ".join(f"{name}={weight:g}" for name, weight in self.opponents.items())


class Recipe(Section):
    """The settings of a training run, as `load_recipe` gives them. It cannot be changed."""

    format: int = Field(default=1, ge=1, le=1)
    """The version of the recipe format."""
    trainer: Literal["fast", "sb3"] = "fast"
    """`fast` is our PPO, and `sb3` is sb3-contrib's MaskablePPO."""
    model: Model = "hands"
    """For `fast`: `hands`, `hands-v1`, `mlp`, `lstm`, `attention` or your own."""
    model_options: ModelOptions = {}
    """Keywords for its constructor."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Fixes the games and the first weights."""
    steps: Steps = 2_000_000
    """The learner's decisions, in all."""
    device: str = Field(
        default="auto",
        pattern=r"^(auto|cpu|cpu-tensors|mps|cuda(:\d+)?)$",
        description="`cuda` or `cuda:N` trains wholly on a GPU, and `cpu-tensors` runs that code "
        "with none. With `cpu`, `mps` or `auto` (a CUDA GPU if there is one), only the model is "
        "there, and the games stay on the host, as they always do with `sb3`.",
    )
    processes: int = Field(default=1, ge=1, le=1024)
    """They share the games and each minibatch."""
    threads: int = Field(default=1, ge=1, le=256)
    """CPU threads in each. With `sb3`, only PyTorch uses them."""
    reward: Reward = "dense"
    """`win`, `rank`, `score`, `dense`, terms by weight, or `module:function`."""
    win_share: Share = 0
    """The share of the aim that is winning, not `reward`, at first."""
    final_win_share: Share | None = None
    """Reached in a straight line."""
    start_from: AgentName | None = None
    """A policy of the same model to go on from."""
    skill: Literal["keep", "bribe", "cards"] | None = None
    """Learn only `keep`, `bribe` or `cards`."""
    partner: Partner = "expert"
    """The bot that takes the other decisions."""
    rules: RuleOptions = {}
    """The game's options."""
    team: Places = None
    """The places that it plays and wins with, counted from its own, 0."""
    variants: list[Variant] = []
    """Other options, for a share of the games."""
    opponents: Opponents = {"greedy": 1.0}
    """An agent, or agents by weight, or a list to weigh alike; also `self` and `snapshots`."""
    allow_held_out: HeldOut = []
    """Held-out opponents that it may meet. The hard tier then marks it."""
    stages: list[Stage] = []
    """A curriculum: later opponents."""
    ppo: Ppo = Ppo()
    league: LeagueSettings = LeagueSettings()
    imitation: Imitation | None = None
    evaluation: EvaluationSettings = EvaluationSettings()

    _in_any_case = field_validator("trainer", "device", "skill", mode="before")(in_lower_case)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        for rules in {self.main_rules(), *self.rules_by_game()}:
            Lineup(self.evaluation.opponents, rules.players, self.team)  # It checks both.
        if not all(sum(weights.values()) for weights in self.line_ups()):
            raise InputError("opponents needs at least one agent with a weight above 0")
        if sum(variant.share for variant in self.variants) > 1 + 1e-9:
            raise InputError("the shares of variants must add up to at most 1")
        if [stage.after for stage in self.stages] != sorted({stage.after for stage in self.stages}):
            raise InputError("stages must be in rising order of `after`")
        if self.ppo.minibatch > self.ppo.rollout:
            raise InputError(f"ppo.minibatch must be at most ppo.rollout ({self.ppo.rollout})")
        if self.ppo.rollout < 8 * self.ppo.games:
            raise InputError(f"ppo.rollout must be at least 8 times ppo.games ({self.ppo.games})")
        if self.processes * self.threads > min(self.ppo.games, self.ppo.minibatch):
            raise InputError("processes times threads must be at most ppo.games and ppo.minibatch")
        if self.skill == "keep" and self.imitation and not self.imitation.keeps:
            raise InputError('with skill = "keep", imitation.keeps = false leaves nothing to copy')
        fast_only = {
            "model": self.model != "hands" or self.model_options,
            "processes": self.processes > 1,
            "skill": self.skill,
            "team": self.team,
            "variants": self.variants,
            "imitation": self.imitation,
            "ppo.critic_lambda": self.ppo.critic_lambda is not None,
            "league.exploiter_share": self.league.exploiter_share,
            "league.focus": self.league.focus,
            "win_share": self.win_share or self.final_win_share,
            f"the opponent {SELF!r}": SELF in self.opponent_names(),
        }
        for what, used in fast_only.items():
            if used and self.trainer != "fast":
                raise InputError(f'{what} needs trainer = "fast"')
        if self.league.exploiter_share and self.league.exploiter_every >= self.steps:
            raise InputError(
                f"no exploiter would be met: league.exploiter_every "
                f"({self.league.exploiter_every:,}) must be below steps ({self.steps:,})"
            )
        return self

    @property
    def exported(self) -> bool:
        """Whether its policies are `.pt2` files, as only `hands` and SB3's play without PyTorch."""
        return self.model not in PLAYED_WITHOUT_TORCH

    @property
    def games_device(self) -> str | None:
        """Where its games are played, as `Batch` takes it."""
        wholly = self.trainer == "fast" and self.device not in ("auto", "cpu", "mps")
        return self.device.removesuffix("-tensors") if wholly else None

    def line_ups(self) -> list[dict[str, float]]:
        return [self.opponents, *(stage.opponents for stage in self.stages)]

    def opponent_names(self) -> list[str]:
        """Of those that have a weight at any stage."""
        return list(dict.fromkeys(name for each in self.line_ups() for name in each if each[name]))

    def at(self, steps: int) -> Self:
        """A copy in which each setting that has a schedule has its value after so many steps."""
        ppo, imitation, done = self.ppo, self.imitation, steps / self.steps
        rates = {
            "learning_rate": _scheduled(ppo.learning_rate, ppo.final_learning_rate, done),
            "entropy": _scheduled(ppo.entropy, ppo.final_entropy, done),
        }
        now = {
            "opponents": self.line_ups()[sum(stage.after <= done for stage in self.stages)],
            "ppo": ppo.model_copy(update=rates),
            "win_share": _scheduled(self.win_share, self.final_win_share, done),
        }
        if imitation:
            weight = _scheduled(imitation.weight, 0, steps / imitation.steps)
            now["imitation"] = imitation.model_copy(update={"weight": weight})
        return self.model_copy(update=now)

    def main_rules(self) -> Rules:
        """What evaluations are played under."""
        return Rules.from_dict(self.rules)

    def loaded_reward(self) -> Any:
        by_import = isinstance(self.reward, str) and IMPORT_PATH.fullmatch(self.reward)
        return imported(self.reward) if by_import else self.reward

    def task(self) -> dict[str, Any]:
        """What `evaluate` needs to know of the games that judge its policies."""
        opponents = self.evaluation.opponents
        return {"opponents": opponents, "rules": self.main_rules(), "team": self.team}

    def equal_win_rate(self) -> float:
        """That of an agent as good as its opponents."""
        return len(self.team or [0]) / self.main_rules().players

    def rules_by_game(self) -> list[Rules]:
        main = self.main_rules()
        kinds = [*(main.replace(**variant.rules) for variant in self.variants), main]
        ends = np.cumsum([variant.share for variant in self.variants])
        places = (np.arange(self.ppo.games) + 0.5) / self.ppo.games
        return [kinds[kind] for kind in np.searchsorted(ends, places)]

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)

    def resolved(self) -> dict[str, Any]:
        """`to_dict` with every rule option filled in."""
        return self.to_dict() | {"rules": self.main_rules().to_dict()}

    def settings(self) -> dict[str, Any]:
        """`resolved`, with dotted keys for what its tables hold."""
        flat: dict[str, Any] = {}
        for name, value in self.resolved().items():
            if name == "rules" or isinstance(getattr(self, name), Section):
                flat |= {f"{name}.{key}": each for key, each in value.items()}
            else:
                flat[name] = value
        return flat

    def identity(self, but_for: Iterable[str] = ()) -> str:
        """The same for recipes that differ only in the seed and those keys."""
        text = json.dumps(self.settings() | dict.fromkeys(["seed", *but_for]), sort_keys=True)
        return repr(json.loads(text, parse_int=float))  # 0 and 0.0 are one value.

    def differences(self, other: "Recipe") -> list[str]:
        ours, theirs = self.settings(), other.settings()
        return [key for key in ours | theirs if ours.get(key) != theirs.get(key)]


def _scheduled(first: float, final: float | None, progress: float) -> float:
    return first if final is None else first + (final - first) * min(progress, 1)
