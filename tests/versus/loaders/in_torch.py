import torch
from numbers_of import rows
from torch.utils.data import DataLoader, Dataset, IterableDataset, default_collate

# Large enough to start torch's threads, after which a fork would hang in its next op.
WEIGHTS = torch.ones(512, 512) @ torch.ones(512, 512)


class Rows(Dataset):
    def __init__(self, fails_at=None):
        self.fails_at = fails_at

    def __len__(self):
        return 200

    def __getitem__(self, index):
        if index == self.fails_at:
            raise KeyError("no such row")
        features, labels = rows(index, index + 1)
        return features[0], labels[0]


class Unsharded(IterableDataset):
    def __iter__(self):
        return zip(*rows(0, 200), strict=True)


def spawned():
    assert (WEIGHTS @ WEIGHTS).sum() > 0
    return DataLoader(Rows(), 32, True, num_workers=1, multiprocessing_context="spawn", persistent_workers=True)


def unsharded():
    return DataLoader(Unsharded(), 32, num_workers=2)


def failing():
    return DataLoader(Rows(fails_at=70), 32, num_workers=1)


def slow_collate(records):
    sum(range(500_000))
    return default_collate(records)


def collating():
    return DataLoader(Rows(), 8, num_workers=1, collate_fn=slow_collate, persistent_workers=True)
