"""Time the environment on this machine, beside PettingZoo's tic-tac-toe.

examples:
  dicetown bench
  dicetown bench --players 5 --cowboys --json
  dicetown bench --device cuda
"""

import argparse
import json
import sys
from contextlib import redirect_stdout

from dicetown_agents.reports.sheets import Sheet
from dicetown_agents.reports.terminal import print_sheet, print_text
from dicetown_env import InputError, dicetown_v0
from dicetown_env.device import find_device
from dicetown_train import bench
from dicetown_train.cli.flags import NUMBER, add_rule_flags, rules_from

_OURS, _PEER = "env()", "tictactoe_v3.env()"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--seconds", type=float, default=1.5, help="for each loop (default 1.5)")
    add("--seed", **NUMBER, default=0, help="fixes the games played (default 0)")
    add("--device", help="also time a Batch of tensors on cuda, cuda:N or cpu")
    add("--json", action="store_true", help="print one JSON object and nothing else")
    add_rule_flags(parser)


def run(args: argparse.Namespace) -> None:
    if not 0 < args.seconds <= 3600:
        raise InputError(f"--seconds must be above 0 and at most 3600, not {args.seconds}")
    rules, seed = rules_from(args), args.seed
    loops = {}
    if args.device is not None:
        device = find_device(args.device)
        size = 65536 if device.gpu else 1024
        loops[f"Batch of {size:,} on {device.name}"] = bench.device_loop(
            size, device.name, rules, seed
        )
    loops |= {
        "Batch of 1,024, 1 thread": bench.batch_loop(1024, 1, rules, seed),
        "Batch of 1,024, 2 threads": bench.batch_loop(1024, 2, rules, seed),
        "SelfPlay of 256": bench.self_play_loop(256, rules, seed),
        "Game": bench.game_loop(rules, seed),
        _OURS: bench.aec_loop(dicetown_v0.env(rules), seed=seed),
    }
    try:
        with redirect_stdout(sys.stderr):  # pygame greets whoever imports it.
            from pettingzoo.classic.tictactoe import tictactoe
        loops[_PEER] = bench.aec_loop(tictactoe.env(), seed=seed)
    except ImportError as error:
        print(f"Skipping tictactoe_v3, which needs pygame: {error}", file=sys.stderr)
    rates = bench.median_rates(loops, args.seconds)
    if args.json:
        print(json.dumps({"rules": rules.to_dict(), "decisions_per_second": rates}))
        return
    rows = [[name, f"{rate:,.0f}"] for name, rate in rates.items()]
    print_sheet(Sheet("Random legal play", ["Decisions a second"], rows))
    if _PEER in rates:
        print_text(f"\n{_OURS} runs at {rates[_OURS] / rates[_PEER]:.1f} times {_PEER}.")
