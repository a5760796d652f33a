"""The policies that come with the package. A name never changes its play."""

from dicetown_agents.policies.files import CHAMPION

POLICIES = {"champion": CHAMPION}
