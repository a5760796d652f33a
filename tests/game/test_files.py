import errno
import os
import stat

import pytest

from dicetown_env.files import atomic_file, leftovers, write_atomically


def test_text_is_utf_8_with_its_own_line_ends_under_any_name(tmp_path):
    path = tmp_path / ("n" * 255)
    write_atomically(path, "骰\r\n\n")
    assert path.read_bytes() == "骰\r\n\n".encode()
    assert list(tmp_path.iterdir()) == [path]


def test_a_full_disk_is_named_and_leaves_the_old_file(tmp_path):
    path = tmp_path / "old.csv"
    path.write_text("old")

    def fail_halfway(error):
        with atomic_file(path, "w") as file:
            file.write("half")
            raise error

    with pytest.raises(OSError, match=r"No space.*old\.csv'"):
        fail_halfway(OSError(errno.ENOSPC, "No space"))
    with pytest.raises(FileNotFoundError, match="another"):
        fail_halfway(OSError(errno.ENOENT, "Missing", "another"))
    with pytest.raises(KeyboardInterrupt):
        fail_halfway(KeyboardInterrupt())
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_bad_path_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"none/a\.csv'"):
        write_atomically(tmp_path / "none/a.csv", b"")
    with pytest.raises(IsADirectoryError, match=tmp_path.name):
        write_atomically(tmp_path, b"")


def test_of_two_writers_at_once_the_last_to_finish_wins_whole(tmp_path):
    path = tmp_path / "shared [1]"
    with atomic_file(path) as slow:
        slow.write(b"slow")
        slow.flush()
        write_atomically(path, b"the quick one")
        assert (path.read_bytes(), len(leftovers(path))) == (b"the quick one", 1)
    assert (path.read_bytes(), leftovers(path)) == (b"slow", [])


def test_a_link_stays_a_link_and_a_private_file_private(tmp_path):
    real, link, plain = tmp_path / "real", tmp_path / "link", tmp_path / "plain"
    link.symlink_to(real)
    write_atomically(link, b"first")
    plain.touch()
    assert real.stat().st_mode == plain.stat().st_mode
    real.chmod(0o600)
    write_atomically(link, b"second")
    assert (link.is_symlink(), real.read_bytes()) == (True, b"second")
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_atomically(tmp_path / "pipe", b"through")
    assert os.read(reader, 100) == b"through"
    os.close(reader)


def test_redirected_output_keeps_what_is_printed_around_it(capfd):
    print("before")
    write_atomically("/dev/stdout", "file\n")
    print("after")
    assert capfd.readouterr().out == "before\nfile\nafter\n"
