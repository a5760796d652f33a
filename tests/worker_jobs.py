"""Work for other processes. A spawned one cannot import a test module."""

import os
import time

from pettingzoo_play import Chooser, play_aec


def finish_batch(batch):
    while (batch.actors >= 0).any():
        batch.step(batch.legal[range(batch.size), batch.legal_counts // 2])
    return batch.final_scores.tolist()


def finish_all(batch, env, results):
    results.put((finish_batch(batch), play_aec(env, Chooser())))


def save_when_stopped(path):
    """Like training: it runs until it is interrupted, and then needs a while to save."""
    try:
        path.with_suffix(".started").write_text(str(os.getpid()))
        time.sleep(600)
    except KeyboardInterrupt:
        time.sleep(0.5 * int(path.name))
        path.with_suffix(".saved").touch()
        raise
