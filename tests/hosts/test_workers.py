"""Games in other processes and threads, and in SuperSuit's vector wrappers."""

import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from dicetown_env import Batch, Rules, dicetown_v0
from pettingzoo_play import Chooser, play_aec, play_either
from worker_jobs import finish_all, finish_batch

PATIENCE = 600  # Seconds. Only a deadlock takes this long.


@pytest.mark.filterwarnings("ignore:.*multi-threaded, use of fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_worker_finishes_games_that_a_threaded_parent_began(method):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this platform cannot {method}")
    batch = Batch(Rules(), size=96, seed=1, threads=2, restart=False)
    batch.step(batch.legal[:, 0])
    env = dicetown_v0.env()
    env.reset(seed=1)
    play_aec(env, Chooser(), steps=30)

    context = multiprocessing.get_context(method)
    results = context.Queue()
    # Under fork the worker inherits these very objects, with a thread pool whose threads are gone.
    worker = context.Process(target=finish_all, args=(batch, env, results), daemon=True)
    worker.start()
    theirs = results.get(timeout=PATIENCE)
    worker.join()
    assert theirs == (finish_batch(batch), play_aec(env, Chooser()))
    assert env.game.is_over


def test_threads_play_the_same_games_as_one_thread_does():
    def play(seed):
        form = dicetown_v0.parallel_env if seed % 2 else dicetown_v0.env
        env, batch = form(reward="dense"), Batch(size=96, seed=seed, threads=2, restart=False)
        return play_either(env, seed), env.game.events(), finish_batch(batch)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(6) as pool:
            together = list(pool.map(play, range(6)))
    finally:
        sys.setswitchinterval(interval)
    assert together == [play(seed) for seed in range(6)]


@pytest.mark.parametrize(("workers", "mask"), [(0, "observation"), (0, "info"), (2, "observation")])
def test_supersuit_vector_envs_cross_game_boundaries(workers, mask):
    supersuit = pytest.importorskip("supersuit")
    env = dicetown_v0.parallel_env(players=3, nuggets=5, on_illegal="raise", mask=mask)
    one = supersuit.pettingzoo_env_to_vec_env_v1(env)
    vector = supersuit.concat_vec_envs_v1(one, 2, num_cpus=workers)
    rng, totals, games = np.random.default_rng(0), np.zeros(6), np.zeros(6, int)
    try:
        seen, infos = vector.reset(seed=0)
        while games.min() < 3:
            if mask == "info":
                masks = np.array([info["action_mask"] for info in infos])
            else:
                masks = seen["action_mask"]
            actions = (masks * (1 + rng.random(masks.shape))).argmax(axis=1)
            seen, rewards, terminated, _, infos = vector.step(actions)
            totals += np.maximum(rewards, 0)
            games += terminated
    finally:
        vector.close()
    assert totals.reshape(2, 3).sum(axis=1).tolist() == games[::3].tolist()  # One winner a game.
