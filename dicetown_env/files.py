"""Reading the files that users write, and writing files that must survive a crash."""

import json
import os
from pathlib import Path
from typing import Any

MAX_FILE_BYTES = 32 * 2**20


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise type(error)(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")
    return data


def read_json(path: str | os.PathLike[str]) -> Any:
    """UTF-8 or UTF-16, with or without a byte order mark, and any line endings."""
    data = read_bytes(path)
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None


def write_atomically(path: Path, data: bytes) -> None:
    """After a crash or a full disk, `path` holds all of the old contents or all of the new."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
