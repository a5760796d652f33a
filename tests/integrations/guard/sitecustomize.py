"""Refuses, and notes down, any attempt from Python to reach beyond loopback.

Python imports this at start in every process that has this folder on PYTHONPATH, Ray's included.
"""

import os
import socket
import sys
from pathlib import Path

NOTES = Path(os.environ["LOOPBACK_NOTES"])
HERE = {None, "", "localhost", "127.0.0.1", "::1", "::ffff:127.0.0.1", socket.gethostname()}


def note(name, line):
    with (NOTES / name).open("a") as file:
        file.write(f"{line}\n")


def guard(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in HERE:
        note("refused", f"{event} {host} in {sys.orig_argv[:3]}")
        raise PermissionError(f"tests stay on loopback, and {host} is not there")


note("guarded", " ".join(sys.orig_argv[:4]))
sys.addaudithook(guard)
