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


def work_for_long(path):
    path.write_text(str(os.getpid()))
    time.sleep(3600)
