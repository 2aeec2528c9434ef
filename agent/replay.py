"""Remembers what each action led to, and replays it until the Q-values agree with the memory."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from felice.agent.rules import INVALID_REWARD
from felice.agent.table import QTable
from felice.agent.task import Step

# Stand-ins for the next state's row.
ENDED, REFUSED, FAILED = -1, -2, -3
PATIENCE = 30
"""Failures after which an action that has never worked counts as tried."""
MAX_SWEEPS = 300
TOLERANCE = 1e-4


class Memory:
    """Counts of (slot, next row, reward)."""

    def __init__(self, entries: NDArray[np.float64] | None = None) -> None:
        rows = [] if entries is None else entries.tolist()
        self._counts = Counter({(int(slot), int(row), reward): int(n) for slot, row, reward, n in rows})
        self.tried = {slot for slot, row, _ in self._counts if row != FAILED}

    def entries(self) -> NDArray[np.float64]:
        """[n, 4] slot, next row, reward and count."""
        return np.array([(*key, count) for key, count in self._counts.items()], np.float64).reshape(-1, 4)

    def add(self, slot: int, next_row: int, step: Step) -> None:
        # One unlucky first try must not condemn a good action, so it stays untried until it works.
        if step.failed and slot not in self.tried and self._counts[slot, FAILED, 0.0] < PATIENCE:
            self._counts[slot, FAILED, 0.0] += 1
            return
        key = (slot, REFUSED if not step.valid else ENDED if step.ended else next_row, step.reward)
        self._counts[key] += 1
        self.tried.add(slot)

    def replay(self, table: QTable, gamma: float, optimistic: bool) -> NDArray[np.float64]:
        """Return the fixed point of the Q-learning update over all remembered transitions.

        Untried actions keep their initial value if `optimistic`, and are otherwise avoided.
        """
        entries = self.entries()
        # A refused action changes nothing, so to prefer it once is to prefer it for ever.
        worst = INVALID_REWARD / (1 - gamma)
        values = np.full(len(table.values), table.initial_value if optimistic else worst / 2)
        # Rising from below takes a sweep for each step of a path; sinking round a loop takes hundreds.
        values[list(self.tried)] = worst
        slots, rows, rewards, counts = entries[entries[:, 1] >= ENDED].T
        updated, groups = np.unique(slots.astype(np.int64), return_inverse=True)
        shares = counts / np.bincount(groups, counts)[groups]
        next_rows, by_action = rows.astype(np.int64), table.slots.T.copy()
        discounts = gamma * (next_rows != ENDED)
        for _ in range(MAX_SWEEPS):
            targets = rewards + discounts * values[by_action].max(axis=0)[next_rows]
            means = np.bincount(groups, shares * targets)
            change = np.abs(means - values[updated]).max(initial=0)
            values[updated] = means
            if change < TOLERANCE:
                break
        return values
