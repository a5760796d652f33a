"""What a run needs from a trainer, and the parts that both trainers share."""

from abc import ABC, abstractmethod

import torch

from dicetown_agents.policies.layers import Weights
from dicetown_env.compiler import Array


def resolve_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, NotImplementedError):
        raise ValueError(f'device {name} is not available here: use "auto" or "cpu"') from None


def to_numpy(tensor: torch.Tensor) -> Array:
    return tensor.detach().cpu().numpy().copy()


class Learner(ABC):
    network: str  # A key of NETWORKS.
    parameters: dict[str, torch.nn.Parameter]  # By their names in a policy file.
    optimizers: list[torch.optim.Optimizer]

    @abstractmethod
    def improve(self, progress: float) -> tuple[int, dict[str, float]]:
        """Play and learn once, `progress` of the way through. Return steps taken, and figures."""

    def weights(self) -> dict[str, Array]:
        return {name: to_numpy(parameter) for name, parameter in self.parameters.items()}

    def load_weights(self, weights: Weights) -> None:
        shapes = {name: tuple(parameter.shape) for name, parameter in self.parameters.items()}
        if {name: weight.shape for name, weight in weights.items()} != shapes:
            raise ValueError("the saved weights do not fit the recipe's trainer and ppo.layers")
        for name, parameter in self.parameters.items():
            parameter.data.copy_(torch.tensor(weights[name]))

    def optimizer_state(self) -> dict[str, Array]:
        return {
            f"{name}/{key}": to_numpy(value)
            for optimizer in self.optimizers
            for name, parameter in self.parameters.items()
            for key, value in optimizer.state.get(parameter, {}).items()
        }

    def load_optimizer_state(self, saved: Weights) -> None:
        names = {parameter: name for name, parameter in self.parameters.items()}
        for optimizer in self.optimizers:
            state = optimizer.state_dict()
            owned = (p for group in optimizer.param_groups for p in group["params"])
            for index, parameter in enumerate(owned):
                if entries := under(saved, names[parameter]):
                    state["state"][index] = {k: torch.tensor(v) for k, v in entries.items()}
            optimizer.load_state_dict(state)


def under(tensors: Weights, prefix: str) -> dict[str, Array]:
    """The tensors named `prefix/...`, without that prefix."""
    start = f"{prefix}/"
    return {name.removeprefix(start): t for name, t in tensors.items() if name.startswith(start)}
