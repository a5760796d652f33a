"""The policies that come with the package. A name never changes its play."""

from pathlib import Path

from dicetown_agents.policies.files import CHAMPION

STRONGEST = "champion"

# The population of the suite's hard tier. Its score is on those that no training may meet.
TRAINABLE = ("prospector-v0", "lobbyist-v0", "homesteader-v0", "banker-v0")
HELD_OUT: tuple[str, ...] = ()

POLICIES = {
    "champion": CHAMPION,
    **{
        name: Path(__file__).with_name("population") / f"{name}.safetensors"
        for name in (*TRAINABLE, *HELD_OUT)
    },
}
