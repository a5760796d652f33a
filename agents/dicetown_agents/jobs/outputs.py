"""Where long work saves: checked before it starts, and never over the work of another job."""

import os
import re
import secrets
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock, Timeout

from dicetown_env import InputError
from dicetown_env.checks import flag
from dicetown_env.files import user_path

INDEX = "games.csv"
_LOCK = ".lock"
_RECORD = re.compile(r"game-\d{6,}\.json")
_REPLAY = re.compile(r"game-\d{6,}\.html")
_POLICY_ENDINGS = (".safetensors", ".pt2", ".zip")
_OVERWRITE = "add --overwrite (in Python, overwrite=True)"

PathLike = str | os.PathLike[str]


class JobFolder:
    """It holds one job, worked on by one process at a time, and always with the same settings.

    Args:
        path: The folder, which need not exist.
        kind: What messages call the job, with its article: "a run", "an arena".
        marks: Patterns of the files that show that such a job was begun there.
        alone: Whether a new job needs the folder to be empty.
    """

    def __init__(self, path: PathLike, kind: str, *marks: str, alone: bool = True) -> None:
        self.path = user_path(path)
        self._kind, self._marks, self._alone = kind, marks, alone

    @property
    def begun(self) -> bool:
        return any(any(self.path.glob(mark)) for mark in self._marks)

    def check_free(self, resume: bool) -> None:
        """Refuse to overwrite anything, or to go on with a job unasked."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file; {self._kind} needs a new or empty folder")
        if not flag("resume", resume) and self.begun:
            raise InputError(
                f"{self.path} holds {self._kind}; choose another folder, or --resume it "
                "(in Python, resume=True)"
            )
        if self._alone and not self.begun and any(map(_is_content, self.path.glob("*"))):
            raise InputError(f"{self.path} is not empty; {self._kind} needs a new or empty folder")

    @contextmanager
    def claimed(self, resume: bool) -> Iterator[Path]:
        """Check it, and keep other jobs out. If nothing is written, nothing is left behind."""
        self.check_free(resume)
        new = not self.path.exists()
        try:
            with _locked(writable_folder(self.path) / _LOCK, timeout=0):
                self.check_free(resume)  # Another job may have come and gone meanwhile.
                yield self.path
        finally:
            if new:
                with suppress(OSError):
                    self.path.rmdir()

    def check_same(
        self,
        before: Mapping[str, Any],
        now: Mapping[str, Any],
        may_change: Collection[str] = (),
        advice: str = "give the same, or choose another folder",
    ) -> None:
        """Refuse to go on with other settings than those that the job began with."""
        changed = [
            f"{key} {before.get(key)}, not {now.get(key)}"
            for key in sorted({*before, *now})
            if key not in may_change and before.get(key) != now.get(key)
        ]
        if changed:
            raise InputError(f"{self.path} was begun with {', and '.join(changed)}; {advice}")


def _is_content(path: Path) -> bool:
    """All is, but what a process leaves if it is killed as it starts."""
    return path.name != _LOCK and not path.match(".*.partial")


@contextmanager
def _locked(file: Path, timeout: float) -> Iterator[None]:
    lock = FileLock(file, timeout)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"another process is working in {file.parent}") from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows refuses, and there the release removes it.
            file.unlink()
        lock.release()


def file_to_write(path: PathLike, overwrite: bool) -> Path:
    """Check that a file can be written there, and make its folder."""
    path = user_path(path)
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; give the name of a file")
    if holds_output(path) and path.resolve().suffix.lower() in _POLICY_ENDINGS:
        raise FileExistsError(f"{path} may be a trained policy; give another name")
    if holds_output(path) and not overwrite:
        raise FileExistsError(f"{path} exists; give another name, or {_OVERWRITE}")
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(f"{path} is read-only; give another name")
    if not (path.is_symlink() or is_stream(path)):
        writable_folder(path.parent)
    return path


def folder_to_fill(path: PathLike, overwrite: bool) -> Path:
    """Check that records can be saved there, and make it."""
    path = writable_folder(path)
    if holds_output(path) and not overwrite:
        raise FileExistsError(f"{path} holds games; give another folder, or {_OVERWRITE}")
    return path


@contextmanager
def new_games(path: PathLike, overwrite: bool) -> Iterator[Path]:
    """Gives a folder to write records and their index in. If all goes well, they move to `path`."""
    folder = folder_to_fill(path, overwrite)
    scratch = _scratch_folder(folder)
    try:
        try:
            yield scratch
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(folder)) from None
        with _locked(folder / ".games.lock", timeout=-1):
            folder_to_fill(folder, overwrite)  # Another job may have been first.
            # The index goes first and comes last, so that it never lists another run's games.
            for earlier in [folder / INDEX, *records_in(folder)]:
                earlier.unlink(missing_ok=True)
            for new in [*records_in(scratch), scratch / INDEX]:
                new.replace(folder / new.name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def replay_folder(report: PathLike) -> Path | None:
    """Check the folder beside a report for the replays that it links to. A pipe has none."""
    report = user_path(report)
    if is_stream(report):
        return None
    report = report.resolve()
    folder, number = report.with_name(f"{report.stem}-replays"), 1
    # Those of a report that was moved, copied or deleted stay, and do not stop a new one.
    while folder.exists() and replays_in(writable_folder(folder)) and not _owns(report, folder):
        number += 1
        folder = report.with_name(f"{report.stem}-replays-{number}")
    return folder


def _owns(report: Path, folder: Path) -> bool:
    link = f'href="{quote(os.fsencode(folder.name))}/'.encode()
    pages = {report, *report.parent.glob("*.htm*")}
    readable = (page for page in pages if page.is_file() and os.access(page, os.R_OK))
    return [page for page in readable if link in page.read_bytes()] == [report]


def replays_in(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*") if _REPLAY.fullmatch(path.name)]


def is_stream(path: Path) -> bool:
    """Such as a pipe or a terminal."""
    return path.exists() and not (path.is_file() or path.is_dir())


def holds_output(path: Path) -> bool:
    """It is a file with something in it, or a folder with saved games."""
    if path.is_dir():
        return bool(records_in(path)) or (path / INDEX).exists()
    return path.is_file() and path.stat().st_size > 0


def records_in(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if _RECORD.fullmatch(path.name)]


def writable_folder(path: PathLike) -> Path:
    folder = user_path(path)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _scratch_folder(folder).rmdir()
    except FileExistsError:
        raise NotADirectoryError(f"{folder} is a file, not a folder") from None
    except OSError as error:
        raise type(error)(f"cannot write in {folder}: {error.strerror}") from None
    return folder


def _scratch_folder(parent: Path) -> Path:
    """A new, hidden one. On Windows, `tempfile` hangs where it may not write."""
    folder = parent / f".{secrets.token_hex(6)}.partial"
    folder.mkdir()
    return folder
