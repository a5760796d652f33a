"""Reading the files that users write, and writing files that must survive a crash."""

import errno
import glob
import json
import os
import secrets
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Literal

from dicetown_env.checks import brief
from dicetown_env.errors import InputError

MAX_FILE_BYTES = 32 * 2**20
_KEPT_LETTERS = 40  # Of a file's name in that of its partial copy, which must not be too long.


def user_path(path: str | os.PathLike[str]) -> Path:
    """A leading ~ is the home folder. `Path.expanduser` would raise for a name like ~results."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"a file or folder is given by its path, not as {brief(path)}")
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise type(error)(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
    return data


def read_json(path: str | os.PathLike[str]) -> Any:
    """UTF-8 or UTF-16, with or without a byte order mark, and any line endings."""
    data = read_bytes(path)
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None


def write_atomically(path: str | os.PathLike[str], data: bytes | str) -> None:
    """After a crash or a full disk, `path` holds all of the old contents or all of the new."""
    with atomic_file(path, "w" if isinstance(data, str) else "wb") as file:
        file.write(data)


@contextmanager
def atomic_file(path: str | os.PathLike[str], mode: Literal["w", "wb"] = "wb") -> Iterator[IO[Any]]:
    """A file that replaces `path` when the block ends without an error.

    Text is UTF-8, with line ends as written. Links are followed and permissions kept. Of several
    writers, the last to finish wins. What cannot be replaced, such as a pipe, is written to.
    """
    text: dict[str, Any] = {"encoding": "utf-8", "newline": ""} if mode == "w" else {}
    target = Path(os.path.realpath(path))
    partial = target.parent / f".{target.name[:_KEPT_LETTERS]}.{secrets.token_hex(6)}.partial"
    try:
        try:
            old = Path(path).stat()
        except FileNotFoundError:
            old = None
        if old and (stream := _stream(path, old)) is not None:
            with os.fdopen(stream, mode, **text) as file:
                yield file
            return
        if old and not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        with partial.open(mode, **text) as file:
            if old:
                with suppress(OSError):  # Some file systems have no permissions.
                    partial.chmod(stat.S_IMODE(old.st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(partial)):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def _stream(path: str | os.PathLike[str], found: os.stat_result) -> int | None:
    """A descriptor if `path` is this process's own output or no ordinary file, and else None."""
    for descriptor, printed in ((1, sys.stdout), (2, sys.stderr)):
        with suppress(OSError):
            if printed and os.path.samestat(found, os.fstat(descriptor)):
                printed.flush()
                return os.dup(descriptor)
    return None if stat.S_ISREG(found.st_mode) else os.open(path, os.O_WRONLY)


def leftovers(path: Path) -> list[Path]:
    """What writers of `path` left behind when they were killed, or are writing now."""
    return list(path.parent.glob(f".{glob.escape(path.name[:_KEPT_LETTERS])}.*partial"))
