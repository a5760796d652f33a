"""What search adds to a policy, and what it costs: python benchmarks/search.py [POLICY] [options]

The policy plays the same games with search, as it is, and with its likeliest moves. Then it plays
a few games one decision at a time, as at the table, for the CPU time of a move.
"""

import argparse
import time

import numpy as np

from dicetown_agents import evaluate, load_agent
from dicetown_agents.runner import TurnCounter
from dicetown_env import Game, Rules


def compare(policy, opponents, games, seed):
    settings = {"workers": 1, "batch_size": 100, "habit_games": 0, "seed": seed, "games": games}
    start = time.process_time()
    searching = evaluate(f"{policy}+search", opponents, **settings)
    print(f"{searching}, at {(time.process_time() - start) / games:.2f} CPU s a game", flush=True)
    for label, likeliest in ("as it is", False), ("with its likeliest moves", True):
        plain = evaluate(load_agent(policy, deterministic=likeliest), opponents, **settings)
        gain, (low, high) = searching.difference(plain)
        print(
            f"{policy} {label} won {plain.win_rate:.1%}; search adds {100 * gain:+.1f} points "
            f"({100 * low:+.1f} to {100 * high:+.1f})",
            flush=True,
        )


def time_moves(policy, games):
    agent, expert, seconds = load_agent(f"{policy}+search"), load_agent("expert"), []
    for seed in range(games + 1):
        game, counter, moves = Game(Rules(), seed), TurnCounter(1, seed), []
        while not game.is_over:
            seat, start = game.actor, time.process_time()
            game.step((expert if seat else agent).act(*counter.in_game(game, seat))[0])
            moves += [] if seat else [time.process_time() - start]
        seconds.append(moves)
    del seconds[0]  # It loads the kernels.
    moves, sums = 1000 * np.concatenate(seconds), np.array([sum(each) for each in seconds])
    print(
        f"One decision at a time, in {games} games: a move takes {moves.mean():.0f} ms, "
        f"{np.quantile(moves, 0.99):.0f} at the 99th percentile and {moves.max():.0f} at most; "
        f"a game takes {sums.mean():.2f} s, and {sums.max():.2f} at most"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy", nargs="?", default="champion")
    parser.add_argument("--opponents", default="expert")
    parser.add_argument("--games", type=int, default=3000)
    parser.add_argument("--timed-games", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.games:
        compare(args.policy, args.opponents, args.games, args.seed)
    if args.timed_games:
        time_moves(args.policy, args.timed_games)
