"""The advantage actor-critic (Mnih et al. 2016). A2C and A3C differ only in when the trainer updates."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from felice.atari.networks import Outputs, sample_actions
from felice.atari.worker import Worker


class Rollout(NamedTuple):
    """Some steps of several games. Every field is [steps, games].

    Attributes:
        rewards: scaled, and raised by the value of what would have followed where a game was cut short.
        goes_on: false where the next row is no part of this return.
    """

    actions: NDArray[np.int64]
    rewards: NDArray[np.float32]
    goes_on: NDArray[np.bool_]


def n_step_returns(
    rollout: Rollout, last_values: NDArray[np.float32], discount: float
) -> NDArray[np.float32]:
    returns = np.empty_like(rollout.rewards)
    later = last_values
    for t in reversed(range(len(returns))):
        later = returns[t] = rollout.rewards[t] + discount * rollout.goes_on[t] * later
    return returns


def actor_critic_loss(
    outputs: Outputs, actions: Tensor, returns: Tensor, value_weight: float, entropy_weight: float
) -> Tensor:
    log_policy = outputs.preferences.log_softmax(1)
    advantages = returns - outputs.values
    actor = -log_policy.gather(1, actions[:, None])[:, 0] * advantages.detach()
    entropy = -(log_policy.exp() * log_policy).sum(1)
    return (actor + value_weight * advantages.square() - entropy_weight * entropy).mean()


class ActorCriticWorker(Worker):
    def losses(self) -> Iterator[Tensor | None]:
        config, network = self.config, self.network
        states = self.arcade.states()
        while True:
            outputs, rows = [], []
            for _ in range(config.rollout_steps):
                # The pass that chooses the actions is kept for the gradient, which saves a second one.
                outputs.append(network(torch.from_numpy(states)))
                rows.append(self._act(outputs[-1].preferences.detach().cpu().numpy()))
                states = self.arcade.states()
            rollout = Rollout(*map(np.stack, zip(*rows, strict=True)))
            returns = n_step_returns(rollout, network.predict(states)[1], config.discount)
            actions, targets = (
                torch.from_numpy(x).flatten().to(network.device) for x in (rollout.actions, returns)
            )
            joined = Outputs(*map(torch.cat, zip(*outputs, strict=True)))
            yield actor_critic_loss(joined, actions, targets, config.value_weight, config.entropy_weight)

    def _act(self, logits: NDArray[np.float32]) -> Rollout:
        """Step every game, and return that one row of a rollout."""
        actions = sample_actions(logits, self.rng)
        step, ends_return = self.play(actions)
        rewards, goes_on = self.scaled(step.rewards), ~ends_return
        for game, history in step.cut_short.items():
            rewards[game] += (
                self.config.discount * goes_on[game] * self.network.predict(history.state()[None])[1][0]
            )
            goes_on[game] = False
        return Rollout(actions, rewards, goes_on)
