"""The disk cache, in new processes on a copy of the package. Small kernels keep this quick."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dicetown_env
from dicetown_env import dicetown_v0
from dicetown_env.compiler import COMPILING, cache
from pettingzoo_play import play_either

pytestmark = pytest.mark.skipif(not COMPILING, reason="nothing is cached without the compiler")

PACKAGE = Path(dicetown_env.__file__).parent
TABLE = """
import numpy as np
from dicetown_env import Rules
from dicetown_env.kernels import game as kernels
from dicetown_env.tables import copy_of, fields_of, laid_table
table = copy_of(laid_table(Rules()))
"""
DEAL = """
kernels.deal(table, np.uint64(1), 0)
print(fields_of(table).deed_row_size, fields_of(table).face_up.sum())
"""
MASK = """
mask = np.empty(1000, np.int8)
kernels.mask(table, 0, mask)
print(mask[:3].tolist())
"""
ONLY_WAIT = "[1, 0, 0]"


class Install:
    """A copy of the package with a home folder and a cache of its own."""

    def __init__(self, root):
        self.root, self.package, self.cache = root, root / "dicetown_env", root / "cache"
        shutil.copytree(PACKAGE, self.package, ignore=shutil.ignore_patterns("__pycache__"))
        self.launcher = []
        self.environment = os.environ | {
            "PYTHONDONTWRITEBYTECODE": "1",  # Python's own cache misses edits within a second.
            "DICETOWN_CACHE": str(self.cache),
        }

    def start(self, code):
        here = f"import dicetown_env; assert dicetown_env.__path__ == [{str(self.package)!r}]\n"
        command = [*self.launcher, sys.executable, "-c", here + code]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(command, cwd=self.root, env=self.environment, text=True, **pipes)

    def run(self, code):
        return finish(self.start(code))

    def edit(self, file, old, new):
        source = (self.package / file).read_text()
        assert source.count(old) == 1
        (self.package / file).write_text(source.replace(old, new))

    def make_read_only(self):
        if os.name != "posix":
            pytest.skip("folder permissions are needed")
        if os.geteuid() == 0:  # Root writes anywhere, unless it gives up the right to.
            self.launcher = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
            if not shutil.which("setpriv") or subprocess.run([*self.launcher, "true"]).returncode:
                pytest.skip("root cannot be kept from writing here")
        subprocess.run(["chmod", "-R", "a-w", self.root], check=True)
        assert subprocess.run([*self.launcher, "touch", self.package / "new"]).returncode


def finish(process):
    """What it printed, and whether it compiled."""
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    return output.strip(), "Dice Town: compiling" in errors


@pytest.fixture
def install(tmp_path):
    install = Install(tmp_path.resolve())
    yield install
    for path in (install.root, *install.root.rglob("*")):
        path.chmod(0o700)


def test_importing_and_making_an_env_compile_nothing(install):
    assert install.run("dicetown_env.dicetown_v0.env()") == ("", False)
    assert not install.cache.exists()


@pytest.mark.builds
def test_an_edit_to_a_callee_or_a_constant_shows_at_the_next_start(install):
    assert install.run(TABLE + DEAL) == ("3 2", True)
    assert install.run(TABLE + DEAL) == ("3 2", False)
    install.edit("core/decks.py", "FACE_UP = 2", "FACE_UP = 4")
    assert install.run(TABLE + DEAL + MASK) == (f"3 4\n{ONLY_WAIT}", True)
    install.edit("encoding/observation.py", "out[action] = 0", "out[action] = 7")
    assert install.run(TABLE + MASK) == ("[1, 7, 7]", True)


def test_an_edit_to_any_compiled_file_moves_the_cache(install):
    code = """
from pathlib import Path
from dicetown_env.compiler.cache import _fingerprint
package = Path(dicetown_env.__path__[0])
keys = [_fingerprint(package / "kernels")]
for folder in ("compiler", "core", "encoding", "kernels"):
    for source in (package / folder).rglob("*.py"):
        source.write_bytes(source.read_bytes() + b"#")
        keys.append(_fingerprint.__wrapped__(package / "kernels"))
print(len(keys) > 40 and len(set(keys)) == len(keys))
"""
    assert install.run(code) == ("True", False)


def test_bounds_checked_code_has_a_cache_of_its_own(monkeypatch):
    keys = set()
    for setting in (None, 1):
        monkeypatch.setattr(cache.numba.config, "BOUNDSCHECK", setting)
        keys.add(cache._fingerprint.__wrapped__(PACKAGE / "kernels"))
    assert len(keys) == 2


@pytest.mark.builds
def test_eight_processes_compile_at_once_and_leave_a_good_cache(install):
    on_your_marks = "print(flush=True); input()"
    processes = [install.start(TABLE + on_your_marks + MASK) for _ in range(8)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    outputs, compiled = zip(*map(finish, processes), strict=True)
    assert set(outputs) == {ONLY_WAIT}
    assert any(compiled)
    assert install.run(TABLE + MASK) == (ONLY_WAIT, False)


def zeroed_in_the_middle(content):
    start = len(content) // 2
    return content[:start] + bytes(512) + content[start + 512 :]


@pytest.mark.builds
def test_a_damaged_file_costs_one_compile(install):
    install.run(TABLE + MASK)
    (file,) = install.cache.rglob("*.nbc")
    for damage in (zeroed_in_the_middle, lambda content: content[:-40]):
        file.write_bytes(damage(file.read_bytes()))
        assert install.run(TABLE + MASK) == (ONLY_WAIT, True)
    assert install.run(TABLE + MASK) == (ONLY_WAIT, False)


def test_no_damage_to_a_file_goes_unnoticed(tmp_path, monkeypatch):
    monkeypatch.setenv("DICETOWN_CACHE", str(tmp_path))
    kept = cache.KernelCache(finish)
    kept.text("another kernel", lambda: "its code")
    (other,) = tmp_path.rglob("*.nbc")
    assert kept.text("kernel", lambda: "code") == kept.text("kernel", lambda: "new") == "code"
    (file,) = set(tmp_path.rglob("*.nbc")) - {other}
    good = file.read_bytes()
    flipped = [good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in range(len(good))]
    for damaged in (b"", bytes(len(good)), good + b"\0", other.read_bytes(), *flipped):
        file.write_bytes(damaged)
        assert kept.text("kernel", lambda: "new") == "new"


def test_a_read_only_install_and_home_still_compile(install):
    del install.environment["DICETOWN_CACHE"]
    install.environment |= {"HOME": str(install.root), "XDG_CACHE_HOME": str(install.cache)}
    install.make_read_only()
    assert install.run(TABLE + MASK) == (ONLY_WAIT, True)
    assert not list(install.root.rglob("*.nbc"))


def test_a_read_only_install_plays_from_a_read_only_cache(install):
    env = dicetown_v0.env(on_illegal="random")
    play_either(env, 1, lambda seat, mask: -1)
    key = cache._fingerprint(PACKAGE / "kernels")
    shutil.copytree(
        cache.cache_folder() / key, install.cache / key, ignore=shutil.ignore_patterns("*.tmp*")
    )
    install.make_read_only()
    code = """
env = dicetown_env.dicetown_v0.env(on_illegal="random")
env.reset(seed=1)
for agent in env.agent_iter():
    env.step(None if env.last()[2] else -1)
print(env.game.scores())
"""
    assert install.run(code) == (str(env.game.scores()), False)


@pytest.mark.processes
def test_code_that_was_imported_before_an_edit_is_not_cached_as_the_edited_code(install):
    (install.root / "late").mkdir()
    (install.root / "late/kernels.py").write_text(
        "from dicetown_env.compiler import kernel\n"
        "from dicetown_env.core.decks import FACE_UP\n"
        "@kernel()\n"
        "def face_up(): return FACE_UP\n"
    )
    ask = "from late.kernels import face_up; print(face_up())"
    process = install.start(f"print(flush=True); input(); {ask}")
    process.stdout.readline()
    install.edit("core/decks.py", "FACE_UP = 2", "FACE_UP = 4")
    print(file=process.stdin, flush=True)
    assert finish(process)[0] == "2"
    assert install.run(ask) == ("4", True)


def test_only_our_own_long_unused_folders_are_removed(tmp_path, monkeypatch):
    ours, long_ago = "a.b-kernel.py311.0123456789abcdef.nbc", (1e9, 1e9)

    def folder(path, *files):
        path.mkdir(parents=True)
        for name in files:
            (path / name).touch()
            os.utime(path / name, long_ago)
        os.utime(path, long_ago)
        return path

    root = tmp_path / "cache"
    folder(root / ("0" * 20), ours, f"{ours}.tmp.5e")
    used, read = folder(root / ("1" * 20), ours), folder(root / ("2" * 20), ours)
    os.utime(used)
    os.utime(read / ours)
    folder(root / ("3" * 20), ours, "notes.txt")
    folder(root / "mine", ours)
    (root / ("4" * 20)).symlink_to(folder(tmp_path / "elsewhere", ours))
    before = set(tmp_path.rglob("*"))
    monkeypatch.setenv("DICETOWN_CACHE", str(root))
    assert cache.remove_stale_folders() == 1
    assert set(tmp_path.rglob("*")) == {path for path in before if "0" * 20 not in path.parts}


@pytest.mark.processes
def test_a_run_marks_its_folder_as_used_and_a_compile_removes_stale_ones(install):
    install.run(TABLE + MASK)
    (live,) = install.cache.iterdir()
    stale = shutil.copytree(live, install.cache / ("0" * 20))
    for path in (*install.cache.rglob("*.nbc"), live, stale):
        os.utime(path, (1e9, 1e9))
    assert install.run(TABLE + MASK) == (ONLY_WAIT, False)
    assert live.stat().st_mtime > 1e9
    install.run(TABLE + "kernels.open_accounts(table, np.zeros(12), np.zeros(5))")
    assert list(install.cache.iterdir()) == [live]
