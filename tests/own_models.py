"""Models as users might write them."""

import torch
from torch import nn

from dicetown_agents.policies.features import ACTION_FEATURES, ACTION_KINDS, TABLE_FEATURES
from dicetown_env import STATE


class Net(nn.Module):
    def __init__(self, observation_size, action_count, width=8):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(observation_size, width), nn.Tanh())
        self.actor, self.critic = nn.Linear(width, action_count), nn.Linear(width, 1)

    def forward(self, x):
        hidden = self.body(x)
        return self.actor(hidden), self.critic(hidden).squeeze()


class Normed(Net):
    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.body.extend([nn.BatchNorm1d(8), nn.Dropout(0.3)])
        self.unused = nn.Linear(8, 8)


class Recurrent(Net):
    memory_size = 8

    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.gru = nn.GRU(8, 8)

    def forward(self, observations, memory):
        hidden = self.gru(self.body(observations)[None], memory[None])[0][0]
        return self.actor(hidden), self.critic(hidden), hidden


class AllSeeing(Net):
    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.critic = nn.Linear(STATE.size, 1)

    def forward(self, observations, masks, states):
        logits = self.actor(self.body(observations))
        return logits.masked_fill(~masks, -torch.inf), self.critic(states)


class Scorer(nn.Module):
    """It scores the legal actions alone."""

    def __init__(self, observation_size, action_count):
        super().__init__()
        self.table, self.action = nn.Linear(TABLE_FEATURES, 8), nn.Linear(ACTION_FEATURES, 8)
        self.kinds, self.critic = nn.Embedding(ACTION_KINDS, 8), nn.Linear(8, 1)

    def forward(self, table_features, action_features, action_kinds, legal_rows):
        table = self.table(table_features).tanh()
        actions = self.action(action_features) + self.kinds(action_kinds)
        return (table[legal_rows] * actions).sum(1), self.critic(table)[:, 0]
