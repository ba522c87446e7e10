import numpy as np


def rows(start, end):
    numbers = np.arange(start, end)
    return np.sqrt(numbers[:, None] + np.arange(6.0)), numbers
