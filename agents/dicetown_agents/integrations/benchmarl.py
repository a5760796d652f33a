"""For BenchMARL: each task of the suite as a task class, and a trained policy as an agent."""

import itertools
import multiprocessing
from collections.abc import Callable
from typing import Any

from dicetown_agents.evaluation.suite import ALL_TASKS
from dicetown_env import ACTION_NAMES, InputError, Rules
from dicetown_env.checks import one_of
from dicetown_env.envs.starts import derived_seed
from dicetown_env.errors import needs_extra
from dicetown_env.game import MAX_DECISIONS

with needs_extra("benchmarl"):
    import torch
    from benchmarl.environments import PettingZooClass
    from benchmarl.experiment import Experiment
    from tensordict import TensorDict
    from torchrl.envs import EnvBase, FlattenObservation

    from dicetown_agents.integrations.pytorch import TorchAgent
    from dicetown_agents.integrations.torchrl import GROUP, MASK, OBSERVATION, make_env

__all__ = ["DiceTownTask", "agent_from"]

_HISTORY = (GROUP, "observation", "history")


class DiceTownTask(PettingZooClass):
    """A task of the suite as a BenchMARL task.

    In a task of the "team" tier, the team learns against that task's opponents, for one reward.
    In any other, every seat learns, each for its own.

    Args:
        name: Such as "small-v0" or "team-small-v0".
        **options: Keywords of `parallel_env`, or for a team of `team_env`, such as `reward`.
    """

    def __init__(self, name: str, **options: Any) -> None:
        name = one_of("task", name, ALL_TASKS)
        task = ALL_TASKS[name]
        team = {"team": list(task.team), "opponents": task.opponents} if task.team[1:] else {}
        super().__init__(name, task.rules.to_dict() | {"on_illegal": "raise"} | team | options)
        make_env(**self.config).close()  # A mistake should fail before any training.

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: Any
    ) -> Callable[[], EnvBase]:
        config, copies = dict(self.config), itertools.count()

        def make() -> EnvBase:
            # BenchMARL gives every copy the same seed, with which all would roll the same dice.
            copy = num_envs, multiprocessing.current_process().name, next(copies)
            own_seed = None if seed is None else derived_seed(seed, *copy)
            env = make_env(seed=own_seed, state=True, device=device, **config)
            if config.get("history"):  # Its models take vectors, which they join end to end.
                env.append_transform(FlattenObservation(-2, -1, [_HISTORY]))
            return env

        return make

    def supports_continuous_actions(self) -> bool:
        return False

    def supports_discrete_actions(self) -> bool:
        return True

    def has_state(self) -> bool:
        return True

    def has_render(self, env: EnvBase) -> bool:
        return False

    def max_steps(self, env: EnvBase) -> int:
        return MAX_DECISIONS

    @staticmethod
    def env_name() -> str:
        return "dicetown"


def agent_from(experiment: Experiment, seed: int = 0, deterministic: bool = False) -> TorchAgent:
    """A trained policy as an agent, for `evaluate` and the suite.

    Args:
        experiment: IPPO or MAPPO, without memory. Of rivals' own policies, the first is taken.
        seed: Fixes the sampling of actions.
        deterministic: Play the likeliest action.
    """
    config, task = experiment.task.config, ALL_TASKS[experiment.task.name]
    rules = Rules(**{option: config[option] for option in task.rules.to_dict()})
    if "team" in config and not experiment.config.share_policy_params:
        raise InputError("one agent plays all of a team's seats: train with share_policy_params")
    met_only_bots = str(config.get("opponents", "greedy")) in ("greedy", "expert")
    recipe: dict[str, Any] = {"held_out": [] if met_only_bots else None}
    device = experiment.config.train_device
    return TorchAgent(_Actor(experiment), seed, deterministic, device, rules=rules, recipe=recipe)


class _Actor(torch.nn.Module):
    """A module, so that it plays without dropout, and can be copied and pickled."""

    def __init__(self, experiment: Experiment) -> None:
        super().__init__()
        self.policy, self.seats = experiment.group_policies[GROUP], len(experiment.group_map[GROUP])
        self.history_length = experiment.task.config.get("history", 0)

    def forward(self, observations: torch.Tensor, history: Any = None) -> torch.Tensor:
        rows, seats = len(observations), self.seats
        steps = TensorDict({GROUP: TensorDict(batch_size=[rows, seats])}, batch_size=[rows])
        steps[OBSERVATION] = observations[:, None].expand(-1, seats, -1)
        if history is not None:
            steps[_HISTORY] = history.flatten(1)[:, None].expand(-1, seats, -1)
        steps[MASK] = observations.new_ones((rows, seats, len(ACTION_NAMES)), dtype=torch.bool)
        return self.policy(steps)[GROUP, "logits"][:, 0]
