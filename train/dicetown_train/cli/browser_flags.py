"""The flags of the commands that open a page."""

import argparse

from dicetown_env.checks import typed_int


def add_browser_flags(parser: argparse.ArgumentParser) -> None:
    flags = parser.add_argument_group("browser")
    flags.add_argument(
        "--port", type=typed_int, default=0, metavar="N", help="default: any free one"
    )
    flags.add_argument("--no-browser", action="store_true", help="only print the address")
