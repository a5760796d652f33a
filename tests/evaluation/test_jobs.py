"""The executor and the folder that all long work shares."""

import operator
import os
import time
from functools import partial

import pytest

from dicetown_agents.jobs.executor import Workers, as_they_end
from dicetown_agents.jobs.outputs import JobFolder, new_games
from dicetown_env import InputError
from worker_jobs import save_when_stopped


@pytest.mark.processes
def test_a_long_job_may_die_and_leave_the_others():
    jobs = [partial(abs, -1), partial(os._exit, 3), partial(abs, -2)]
    found = dict(as_they_end(operator.call, jobs, workers=2))
    assert (found[0], type(found[1]), found[2]) == (1, ChildProcessError, 2)


def test_a_long_job_has_time_to_save_when_it_is_stopped(tmp_path):
    with Workers() as cores:
        job = cores.start(save_when_stopped, path := tmp_path / "state")
        while not (path.exists() or job.done()):
            time.sleep(0.05)
    assert path.read_text() == "saved"


def test_games_that_another_job_saved_meanwhile_are_kept(tmp_path):
    def save(scratch, text):
        for name in ("games.csv", "game-000000.json"):
            (scratch / name).write_text(text)

    with pytest.raises(FileExistsError, match="holds games"), new_games(tmp_path, False) as slow:  # noqa: PT012
        save(slow, "slow")
        with new_games(tmp_path, False) as quick:
            save(quick, "quick")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["quick", "quick"]


def test_a_folder_takes_one_job_at_a_time_and_goes_on_only_if_asked(tmp_path):
    folder = JobFolder(tmp_path / "out", "a job", "state")
    with folder.claimed(resume=False):
        pass
    assert not folder.path.exists()
    with folder.claimed(resume=False) as path:
        with pytest.raises(InputError, match="another process"), folder.claimed(resume=True):
            pass
        (path / "state").touch()
    with pytest.raises(InputError, match=r"holds a job.*--resume"):
        folder.check_free(resume=False)
    with pytest.raises(InputError, match="not empty"):
        JobFolder(path, "another job", "other").check_free(resume=True)
    with folder.claimed(resume=True), pytest.raises(InputError, match="with seed 1, not 2;"):
        folder.check_same({"seed": 1, "steps": 1}, {"seed": 2, "steps": 2}, may_change=["steps"])
