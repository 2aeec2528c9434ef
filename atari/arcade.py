"""Several games played side by side, each starting again as soon as it ends."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from felice.atari.console import RESET, Consoles
from felice.atari.eye import Eye, Glance, History


@dataclass(frozen=True)
class Step:
    """What one action in each game led to.

    Attributes:
        rewards: [games] raw points.
        life_lost: [games] a flag only: the game goes on, with no hidden steps.
        terminated: [games] the game is over.
        cut_short: the true last view of each game that hit the time limit, to bootstrap from.
        scores: the score of each game that ended, either way. Its console already shows the next game.
    """

    rewards: NDArray[np.float32]
    life_lost: NDArray[np.bool_]
    terminated: NDArray[np.bool_]
    cut_short: dict[int, History]
    scores: dict[int, float]


class Arcade:
    def __init__(self, consoles: Consoles, eye: Eye) -> None:
        self.eye = eye
        self._consoles = consoles
        self._scores = np.zeros(len(consoles))
        self._histories: dict[int, History] = {}
        self._restart(range(len(consoles)))

    def __len__(self) -> int:
        return len(self._consoles)

    def glance(self, game: int) -> Glance:
        return self._histories[game].glances[-1]

    def states(self) -> NDArray[np.uint8]:
        states = np.empty((len(self), *self.eye.shape), np.uint8)
        for game, history in self._histories.items():
            self.eye.compose(history.glances, states[game])
        return states

    def step(self, actions: Mapping[int, int]) -> Step:
        """Take an action in each of the numbered games; the others wait."""
        self.begin(actions)
        return self.finish()

    def begin(self, actions: Mapping[int, int]) -> None:
        """Start a step, which the consoles play while the caller does something else."""
        self._replies = self._consoles.run(actions)

    def finish(self) -> Step:
        count = len(self)
        step = Step(np.zeros(count, np.float32), np.zeros(count, bool), np.zeros(count, bool), {}, {})
        for game, reply in self._replies:
            self._histories[game].add(reply.screens)
            self._scores[game] += reply.reward
            step.rewards[game] = reply.reward
            step.life_lost[game] = reply.life_lost
            step.terminated[game] = reply.terminated
            if reply.truncated:
                step.cut_short[game] = self._histories[game]
            if reply.terminated or reply.truncated:
                step.scores[game] = float(self._scores[game])
        if step.scores:
            self._restart(list(step.scores))
        return step

    def _restart(self, games: range | list[int]) -> None:
        for game, reply in self._consoles.run(dict.fromkeys(games, RESET)):
            self._histories[game] = History(self.eye, reply.screens)
            self._scores[game] = 0
