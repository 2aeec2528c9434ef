"""Watkins's Q(λ) with softmax selection (Sutton and Barto 1998, section 7.6)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from felice.agent.config import AgentConfig
from felice.agent.replay import Memory
from felice.agent.rules import Rules, State
from felice.agent.table import QTable
from felice.agent.task import Step

SMALLEST_TRACE = 1e-9
SURPRISE = 0.01
"""A prediction error above this calls for a replay."""


def softmax(values: NDArray[np.float64], temperature: float) -> NDArray[np.float64]:
    weights: NDArray[np.float64] = np.exp((values - values.max()) / temperature)
    return weights / float(weights.sum())


def greedy(values: NDArray[np.float64], rng: np.random.Generator) -> int:
    """Return the best action, breaking ties at random."""
    best = np.flatnonzero(values == values.max())
    return int(best[rng.integers(len(best))])


class QLambda:
    def __init__(self, config: AgentConfig, rules: Rules) -> None:
        self._config = config
        self.table = QTable(rules, config.initial_value, config.share_values)
        self._memory = Memory()
        self.begin_trial(1)

    def begin_trial(self, number: int) -> None:
        self._trial = number
        self._traces: dict[int, float] = {}
        self._replay_due = self._config.replay

    def choose(self, state: State, rng: np.random.Generator) -> int:
        slots = self.table.slots_of(state)
        # While an untried action is best, no replay could change the choice.
        if self._replay_due and slots[self.table[state].argmax()] in self._memory.tried:
            self.table.values = self._memory.replay(self.table, self._config.gamma, optimistic=True)
            self._replay_due = False
        values = self.table[state]
        exploring = rng.random() < self._config.epsilon
        if not exploring and not self._config.cooling:
            return greedy(values, rng)
        temperature = self._config.temperature / (1 if exploring else self._trial)
        return int(rng.choice(len(values), p=softmax(values, temperature)))

    def update(self, step: Step) -> None:
        config, table = self._config, self.table
        future = 0.0 if step.ended else table[step.next_state].max()
        values = table[step.state]
        slot = int(table.slots_of(step.state)[step.action])
        if values[step.action] < values.max():
            # What follows an exploratory action says nothing about the greedy actions before it.
            self._traces = {}
        self._traces[slot] = 1 + (self._traces.get(slot, 0) if config.traces == "accumulating" else 0)
        error = step.reward + config.gamma * future - values[step.action]
        table.values[list(self._traces)] += config.alpha * error * np.array(list(self._traces.values()))
        decay = config.gamma * config.trace_decay
        self._traces = {slot: trace * decay for slot, trace in self._traces.items() if trace > SMALLEST_TRACE}
        if config.replay:
            next_row = 0 if step.ended else table.row(step.next_state)
            self._memory.add(slot, next_row, step)
            self._replay_due |= abs(error) > SURPRISE

    def policy(self) -> QTable:
        """Return the values to play by: with replay, those of the best way known, free of optimism."""
        values = self.table.values
        if self._config.replay:
            values = self._memory.replay(self.table, self._config.gamma, optimistic=False)
        return self.table.with_values(values, initial_value=0.0)

    def state(self) -> dict[str, NDArray[Any]]:
        """Return a copy of all that she has learned. Between trials it is enough to go on from."""
        return {
            "states": self.table.states(),
            "values": self.table.values.copy(),
            "memory": self._memory.entries(),
        }

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Load a `state()` into a new learner."""
        for state in arrays["states"].tolist():
            self.table.row(State(*state))
        self.table.values[:] = arrays["values"]
        self._memory = Memory(arrays["memory"])
