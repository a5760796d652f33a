"""What each result shows, and printing it. Names are never read as markup."""

from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

from dicetown_agents.reports import sheets
from dicetown_agents.reports.sheets import NOTHING, RATE, Block, Data, Sheet, counted, percent, pp

_WIDEST_COLUMN = 32  # Longer names are folded.
_GAP = 3


def habits_of(data: Data) -> Iterator[Block]:
    if habits := data.get("habits"):
        yield f"Habits of {data['agent']}, counted in {sheets.habit_games(data)}"
        yield from (sheets.faces(habits), *sheets.habits(data), sheets.cards(habits))


def evaluation(data: Data) -> Iterator[Block]:
    """The win rate comes last, where it is still on the screen."""
    yield sheets.points(data)
    yield from (sheets.ablation(data), sheets.by_opponent(data))
    if "versus" in data:
        yield sheets.versus(data)
    yield from sheets.sizing(data)
    yield sheets.usage(data)
    yield sheets.matchup(data)
    yield f"Win rate {sheets.with_interval(data)}; {sheets.level(data)}"
    yield sheets.incomplete(data)


def arena(data: Data) -> Iterator[Block]:
    yield "At the mixed tables"
    if sheets.profiles(data, "habits"):
        yield from (*sheets.habits(data), sheets.cards_compared(data))
    yield from (sheets.points(data), sheets.mixed_tables(data))
    pairings = f"{counted(data['games'], 'game')} a pairing, {sheets.setting(data)}"
    yield f"Win rates with 95% intervals: {pairings}; {sheets.level(data)}"
    yield from (sheets.cross_play(data), sheets.ladder(data), sheets.usage(data))
    yield from (*sheets.remarks(data), sheets.incomplete(data))


def scorecard(data: Data) -> Iterator[Block]:
    def cells(task: Data) -> list[str]:
        equal = percent(sheets.equal_share(task), 0)
        return [*sheets.rate_cells(task), equal, f"{task['games']:,}", f"{task['decisions']:.0f}"]

    columns = [*RATE, "If equal", "Games", "Decisions"]
    yield sheets.listing(data["agent"], columns, data["tasks"], cells)
    yield from (sheets.by_opponent(data), sheets.usage(data))
    yield from suite_score(data)


def suite_score(data: Data) -> Iterator[str]:
    """Of a scorecard, or of `over_seeds`."""
    part = "" if data["complete"] else ", which is not the suite's score: not all of it was played"
    yield f"Mean win rate {sheets.with_interval(data, 'mean_win_rate')}{part}"
    if worst := data.get("worst_opponent"):
        yield f"Worst opponent: {worst['name']}, {sheets.with_interval(worst)}"
    if met := data.get("met_held_out"):
        yield f"Not a held-out score: it is, or has learned from, {', '.join(met)}"
    elif data.get("met_held_out", []) is None:
        yield "Whether it met held-out opponents is unknown: nothing says how it was trained"


def best_response(data: Data) -> Iterator[Block]:
    tried = sorted(data["candidates"].items(), key=lambda item: -item[1]["win_rate"])
    rows = [[name, *sheets.rate_cells(each), f"{each['games']:,}"] for name, each in tried]
    final = data["evaluation"]
    yield Sheet("Tried", [*RATE, "Games"], rows)
    yield from (*sheets.habits(final), sheets.points(final))
    yield f"The best response is {sheets.matchup(final)}"
    yield sheets.beside_opponents(final)
    yield f"Win rate {sheets.with_interval(final)} on fresh games; {sheets.level(final)}"


def exploitability(data: Data) -> Iterator[Block]:
    def points(*gains: float) -> str:
        return " ".join(sheets.number(100 * gain) for gain in gains)

    endgames = data["endgames"]
    skills = [each["skill"] for each in endgames.values()]
    rows = [[skill, str(skills.count(skill)), points(g)] for skill, g in data["skills"].items()]
    yield Sheet("Skill", ["Endgames", "Gain"], rows)
    rows = [[n, points(endgames[n]["gain"]), points(*endgames[n]["seats"])] for n in data["worst"]]
    yield Sheet("Most is lost in", ["Gain", "By seat"], rows)
    taken = "its probabilities" if data["by_probabilities"] else "its one choice, with fixed luck"
    yield (
        f"An exact best response to {data['agent']} gains {points(data['gain'])} percentage "
        f"points of win rate, averaged over {len(endgames)} endgames and their seats."
    )
    yield f"The agent was taken at {taken}. Nothing was sampled."


def sweep(rows: Sequence[Data], recipe: str) -> Sheet:
    columns, lines = ["Mean win rate", "Worst seed", "Best seed", "Seconds"], []
    for row in rows:
        label = "\n".join(f"{key}={value}" for key, value in row["setting"].items()) or recipe
        figures = ["failed"] * len(columns)
        if row["mean_win_rate"] is not None:
            rates = (percent(row[key]) for key in ("mean_win_rate", "lowest", "highest"))
            figures = [*rates, f"{row['mean_seconds']:.0f}"]
        if failed := [str(run["seed"]) for run in row["runs"] if not run["games"]]:
            label += f"\n(failed: seed {', '.join(failed)})"
        lines.append([label, *figures])
    return Sheet("Setting", columns, lines)


def comparison(data: Data) -> Iterator[Block]:
    def span(each: Data, as_change: bool = False) -> str:
        return sheets.span(each["interval"], as_change) if each["interval"] else "too few seeds"

    results = [
        [each["name"], str(len(each["seeds"])), percent(each["mean_win_rate"]), span(each)]
        for each in data["settings"]
    ]
    leads = [
        [f"{each['setting']}\n  over {each['versus']}", pp(each["difference"]), span(each, True)]
        for each in data["differences"]
    ]
    yield Sheet("Setting", ["Seeds", *RATE], results)
    yield Sheet("Difference", ["Lead", "95% interval"], leads)
    yield from ("Intervals are over training seeds.", *data["notes"])


def markdown(cards: Sequence[Data]) -> str:
    """A table for a paper, with a row for each scorecard."""
    rows = [_paper_row(card) for card in cards]
    header = list(dict.fromkeys(column for row in rows for column in row))
    cells = ([row.get(column, NOTHING) for column in header] for row in rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *cells))


def _paper_row(card: Data) -> dict[str, str]:
    name, tasks = "`{}`".format(card["agent"].replace("`", "'").replace("|", r"\|")), card["tasks"]
    if not card["complete"]:
        name += f" ({counted(sum(task['games'] for task in tasks.values()), 'game')} only)"
    if met := card.get("met_held_out"):
        name += f" (met held-out {', '.join(met)})"
    elif card.get("met_held_out", []) is None:
        name += " (unknown if it met held-out opponents)"
    row = {"agent": name} | {task: _cell(each) for task, each in tasks.items()}
    row["mean"] = _cell(card, "mean_win_rate")
    if worst := card.get("worst_opponent"):
        row["worst opponent"] = f"{_cell(worst)} `{worst['name']}`"
    if used := card.get("usage", {}).get(card["agent"]):
        row |= {"retries": percent(used["retry_rate"]), "fallbacks": percent(used["fallback_rate"])}
    return row


def _cell(data: Data, key: str = "win_rate") -> str:
    return "{:.1f} ({:.1f}-{:.1f})".format(*(100 * x for x in (data[key], *data["interval"])))


def print_all(blocks: Iterable[Block]) -> None:
    """Empty ones are left out. A blank line goes before a table, and the words that follow it."""
    gap = ""
    for block in filter(None, blocks):
        if isinstance(block, str):
            print_text(gap + block)
        else:
            print_sheet(block)
        gap = "" if isinstance(block, str) else "\n"


def print_text(text: str) -> None:
    _console().print(text, soft_wrap=True)


def print_sheet(sheet: Sheet) -> None:
    """Columns that do not fit the terminal go on in another table."""
    lines = [list(map(_folded, row)) for row in ([sheet.title, *sheet.columns], *sheet.rows)]
    console = _console()
    widths = [
        min(_WIDEST_COLUMN, max(cell_len(line) for cell in column for line in cell.split("\n")))
        for column in zip(*lines, strict=True)
    ]
    for columns in _side_by_side(widths, console.width):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for column in columns:
            table.add_column(
                lines[0][column],
                justify="right" if column else "left",
                overflow="fold",
                max_width=_WIDEST_COLUMN,
            )
        for row in lines[1:]:
            table.add_row(*(row[column] for column in columns))
        console.print()
        console.print(table)


def _folded(cell: str) -> str:
    if "\n" in cell:
        return cell
    lines = [""]
    for word in sheets.words(cell):
        if lines[-1] and cell_len(lines[-1] + word) > _WIDEST_COLUMN:
            lines.append("")
        lines[-1] += word
    return "\n".join(lines)


def _side_by_side(widths: list[int], room: int) -> Iterator[list[int]]:
    """Groups of columns, each led by the labels."""
    group = [0]
    for column in range(1, len(widths)):
        if len(group) > 1 and sum(widths[c] + _GAP for c in group) + widths[column] > room:
            yield group
            group = [0]
        group.append(column)
    yield group


def _console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)
