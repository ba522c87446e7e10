"""Loaders in NumPy alone, which are quick to audit. Each has the fault that its name says, or none."""

import os
import time

import numpy as np

RECORDS = 480
ROWS = np.random.default_rng(0).normal(size=(RECORDS, 24))
LABELS = np.arange(RECORDS) // 48
KEPT = []


class Honest:
    def __init__(self):
        self.rank, self.ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
        self.epoch = self.done = 0
        self.rows = ROWS.copy()

    def set_epoch(self, epoch):
        self.epoch = epoch

    def order(self):
        return np.random.default_rng(self.epoch).permutation(RECORDS)[self.rank :: self.ranks]

    def batch(self, indices):
        return self.rows[indices], LABELS[indices]

    def __iter__(self):
        for indices in self.order().reshape(-1, 8)[self.done :]:
            self.done += 1
            yield self.batch(indices)
        self.done = 0

    def state_dict(self):
        return {"done": self.done}

    def load_state_dict(self, state):
        self.done = state["done"]


class Ranks(Honest):
    def order(self):
        return np.random.default_rng([self.epoch, self.rank]).permutation(RECORDS)[self.rank :: self.ranks]


class Steps(Honest):
    def order(self):
        return np.split(np.random.default_rng(self.epoch).permutation(RECORDS), range(160, 160 * self.ranks, 160))[
            self.rank
        ]


class Order(Honest):
    def __init__(self):
        super().__init__()
        self.shuffle = True

    def set_epoch(self, epoch):
        pass


class Mixing(Honest):
    def order(self):
        return np.argsort(np.arange(RECORDS) + 30 * np.random.default_rng(self.epoch).random(RECORDS))[
            self.rank :: self.ranks
        ]


class Augmentation(Honest):
    def batch(self, indices):
        noise = np.random.default_rng([self.done, self.rank]).normal(0, 0.1, (8, 24))
        return self.rows[indices] + noise, indices


class Epochs(Honest):
    def order(self):
        return super().order()[: 80 if self.epoch else None]


class Resume(Honest):
    def load_state_dict(self, state):
        self.done = state["done"] + 1


class Memory(Honest):
    def batch(self, indices):
        KEPT.append(np.ones(50_000))
        return super().batch(indices)


class Aliasing(Honest):
    buffer = np.zeros((8, 24))

    def batch(self, indices):
        return np.take(self.rows, indices, axis=0, out=self.buffer), LABELS[indices]


class Mutation(Honest):
    def batch(self, indices):
        self.rows[indices] += 1
        return super().batch(indices)


class RepeatedAugmentation(Honest):
    def order(self):
        return np.random.default_rng(self.epoch).permutation(RECORDS).repeat(3)[self.rank :: self.ranks]

    def batch(self, indices):
        return self.rows[indices] + np.random.default_rng().normal(0, 0.03, (8, 24)), LABELS[indices], indices


class Numbered(Honest):
    def batch(self, indices):
        return np.arange(8) + 8 * self.done, *super().batch(indices)


class NoisySample(Honest):
    def batch(self, indices):
        random = np.random.default_rng()
        return random.choice(self.rows, 8) + random.normal(0, 0.1, (8, 24))


class Shrinking(Honest):
    def order(self):
        return np.random.default_rng(self.epoch).permutation(RECORDS - 24 * self.epoch)


class TinyWithOneSeed(Honest):
    def __iter__(self):
        random = np.random.default_rng(self.epoch)
        for indices in random.permutation(128)[self.rank :: self.ranks][: 128 // self.ranks // 32 * 32].reshape(-1, 32):
            yield self.rows[indices] + random.normal(0, 0.1, (32, 24)), indices


class Evaluation(Honest):
    def __iter__(self):
        own = self.rows[:97][self.rank :: self.ranks]
        for start in range(0, len(own), 8):
            yield own[start : start + 8]


class UnevenBatches(Honest):
    def __iter__(self):
        yield from np.array_split(self.rows[self.rank :: self.ranks], 10 + self.rank)


class Endless(Honest):
    def __iter__(self):
        while True:
            lap, place = divmod(self.done, RECORDS // 8)
            self.done += 1
            yield self.batch(np.random.default_rng(lap).permutation(RECORDS).reshape(-1, 8)[place])


class EndlessFromTheStart(Endless):
    def load_state_dict(self, state):
        pass


def held_out():
    return [(ROWS[:8], LABELS[:8])]


def made_up(rank=0, world_size=1):
    return np.random.normal(size=(RECORDS, 24))[rank::world_size].reshape(-1, 8, 24)


def ignores_ranks():
    return ROWS.reshape(-1, 8, 24)


class Long:
    def __len__(self):
        return 10**6 // 64 // int(os.environ["WORLD_SIZE"])

    def __iter__(self):
        ids = np.random.default_rng(int(os.environ["RANK"])).permutation(10**6)
        for start in range(0, len(ids), 64):
            time.sleep(0.001)
            yield ids[start : start + 64]
