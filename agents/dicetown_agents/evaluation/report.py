"""The HTML report: one page with no scripts, which loads nothing."""

import math

from dicetown_agents.evaluation import sheets


def page(data: sheets.Data) -> str:
    import jinja2  # Only here, as every worker imports this module.

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(sheets=sheets, ticks=_ticks)
    template = templates.get_template("arena.html" if "ratings" in data else "evaluation.html")
    return template.render(data=data, fair=1 / data["rules"]["players"])


def _ticks(values: list[float]) -> list[float]:
    """A few round numbers, evenly spaced, that take in all the values."""
    low, high = min(values), max(values)
    rough = (high - low) / 5 or 1
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= rough)
    first = math.floor(low / step)
    return [step * count for count in range(first, max(first + 1, math.ceil(high / step)) + 1)]
