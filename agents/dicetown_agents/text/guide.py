"""How to play, for someone who has never seen the game."""

from dicetown_env import Rules


def _second_actions(rules: Rules) -> list[str]:
    choice = "Second actions: the Town Hall's winner takes the face-up deed or draws one unseen."
    runner_up = (
        " There and on the Prairie, the runner-up gets the action that the winner left, which "
        "counts as a win. On the Prairie that takes an Ace."
    )
    return [choice + runner_up * (rules.players > 2)] if rules.second_actions else []


def guide(rules: Rules) -> list[tuple[str, list[str]]]:
    """Headings and their points, for these options only."""
    straight = " straight," if rules.straights else ""
    deeds = "a deed" if rules.cowboys else "a deed, and one more for each Ace, three at most"
    bribes = "" if rules.bribery == "off" else " and takes bribes"
    town = [
        "Most 9s: dig one nugget for each 9 at the Gold Mine.",
        "Most 10s: rob the Bank. The stagecoach then refills it with what was paid for dice.",
        "Most Jacks: draw one card for each at the General Store, and keep one. Twice in round 1.",
        "Most Queens: at the Saloon, draw one of a rival's cards for each, and steal one.",
        f"Most Kings: become the Sheriff, who settles every tie{bribes}.",
        f"Best poker hand: the Town Hall gives {deeds}. Hands rank pair, two pair, three of a "
        f"kind,{straight} full house, four of a kind, five of a kind.",
        *(["Most Aces: steal cows or recruit a cowboy on the Prairie."] if rules.cowboys else []),
        *_second_actions(rules),
        "Whoever won nothing gets an elixir from Doc Badluck.",
    ]
    herds = "The biggest herd scores 10, a Rodeo card 10, and a branded deed 1 more."
    return [
        (
            "1. Build a hand",
            [
                "Everyone rolls five poker dice in secret, keeps some and rolls the rest again.",
                "Keeping one die is free. Each further die costs $1, and so does keeping none.",
                "Once someone has kept five, the others roll one last time and keep it all.",
            ],
        ),
        ("2. Take the town", town),
        (
            "3. Win",
            [
                "Rounds go on until the mine is empty or the deeds run out. Most points wins.",
                "A nugget scores 1, every $2 scores 1, the badge 5, and deeds and equipment "
                "their number.",
                *([herds] if rules.cowboys else []),
                "You are asked whenever one of your cards could be played.",
            ],
        ),
    ]
