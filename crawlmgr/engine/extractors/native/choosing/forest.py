"""Gradient-boosted oblivious trees, evaluated with numpy alone.

Every node on one level of an oblivious tree asks the same question, so a block's leaf is its answers read as a binary
number, and all trees and blocks are evaluated together by a few array operations.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crawlmgr.engine.extractors.native.choosing.layout import Floats

_BATCH = 512  # blocks; keeps the intermediate arrays in the processor's cache


@dataclass
class Forest:
    features: NDArray[np.int16]  # a question is whether this feature…
    thresholds: NDArray[np.float32]  # …is above this value
    questions: NDArray[np.int16]  # by level and tree
    leaves: NDArray[np.float32]  # log-odds, by tree and leaf

    def chances(self, measures: NDArray[np.float32]) -> Floats:
        """For each column of `measures`, the probability that its block is main content."""
        batches = [self._log_odds(measures[:, at : at + _BATCH]) for at in range(0, measures.shape[1], _BATCH)]
        return np.asarray(1 / (1 + np.exp(-np.concatenate(batches, dtype=float))))

    def _log_odds(self, measures: NDArray[np.float32]) -> NDArray[np.float32]:
        answers = (measures.take(self.features, axis=0) > self.thresholds[:, None]).view(np.uint8)
        leaf = answers.take(self.questions[-1], axis=0)
        for level in self.questions[-2::-1]:
            leaf += leaf
            leaf += answers.take(level, axis=0)
        first_leaves = np.arange(0, self.leaves.size, self.leaves.shape[1])[:, None]
        return np.asarray(self.leaves.take(leaf + first_leaves, mode="wrap").sum(axis=0))
