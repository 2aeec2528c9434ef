"""The paper's network and the Nature network, each with a head for every kind of learner."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from felice.atari.config import Algorithm, Architecture
from felice.atari.sparse import sparse_convolution

HIDDEN_UNITS = 512


class Outputs(NamedTuple):
    """`preferences`, [n, actions], are Q-values or a policy's logits; `values`, [n], are V(s)."""

    preferences: Tensor
    values: Tensor


class Network(nn.Module):
    """Maps states, [n, channels, side, side] from 0 to 255, to `Outputs`."""

    background: Tensor

    def __init__(
        self,
        architecture: Architecture,
        algo: Algorithm,
        background: NDArray[np.uint8],
        actions: int,
        seed: int,
    ) -> None:
        """`background` is a state that is subtracted from every input."""
        super().__init__()
        self.actions = actions
        self.is_policy = algo in ("a2c", "a3c")
        self.is_dueling = algo == "dueling"
        self.register_buffer("background", torch.tensor(background))
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.first, self.convolutions = _convolutions(architecture, len(background))
            features = self.convolutions(self.first(self.background[None].float())).numel()
            self.hidden = nn.Linear(features, HIDDEN_UNITS)
            self.head = nn.Linear(HIDDEN_UNITS, actions + (self.is_policy or self.is_dueling))
            for layer in self.modules():
                if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
                    nn.init.kaiming_normal_(layer.weight)
                    nn.init.zeros_(layer.bias)
        # Starting near zero, no action is preferred before anything has been learned.
        self.head.weight.detach().mul_(0.01)
        self.convolutions.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @property
    def device(self) -> torch.device:
        return self.background.device

    def forward(self, states: Tensor) -> Outputs:
        states = states.to(self.device)
        if states.dtype == torch.uint8 and states.is_cpu:
            features = sparse_convolution(self.first, states, self.background)
        else:
            features = self.first((states.float() - self.background) / 255).relu()
        features = self.hidden(self.convolutions(features).permute(0, 2, 3, 1).flatten(1)).relu()
        # bf16 has three digits, too few to tell two actions' values apart.
        with torch.autocast(self.device.type, enabled=False):
            output = self.head(features.float())
        if self.is_policy:
            return Outputs(output[:, :-1], output[:, -1])
        if self.is_dueling:
            output = output[:, -1:] + output[:, :-1] - output[:, :-1].mean(1, keepdim=True)
        return Outputs(output, output.amax(1))

    @torch.no_grad()
    def predict(self, states: NDArray[np.uint8]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return the `Outputs` as arrays."""
        preferences, values = self(torch.from_numpy(states))
        return preferences.cpu().numpy(), values.cpu().numpy()

    def act(
        self, states: NDArray[np.uint8], rng: np.random.Generator, epsilon: float = 0.0
    ) -> NDArray[np.int64]:
        """Sample a policy's actions, or take the best Q-values' with a chance `epsilon` of random ones."""
        preferences = self.predict(states)[0]
        if self.is_policy:
            return sample_actions(preferences, rng)
        count = len(preferences)
        return np.where(
            rng.random(count) < epsilon, rng.integers(self.actions, size=count), preferences.argmax(1)
        )


def sample_actions(logits: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.int64]:
    """Draw from each row's softmax."""
    return np.asarray((logits + rng.gumbel(size=logits.shape)).argmax(1))


def _convolutions(architecture: Architecture, channels: int) -> tuple[nn.Conv2d, nn.Sequential]:
    """Return the first convolution, and the layers that follow its ReLU."""
    relu, pool = nn.ReLU(inplace=True), nn.MaxPool2d(2)
    if architecture == "nature":
        return nn.Conv2d(channels, 32, 8, 4), nn.Sequential(
            nn.Conv2d(32, 64, 4, 2), relu, nn.Conv2d(64, 64, 3), relu
        )
    return nn.Conv2d(channels, 32, 5), nn.Sequential(
        pool, nn.Conv2d(32, 32, 5), relu, pool, nn.Conv2d(32, 64, 4), relu, pool, nn.Conv2d(64, 64, 3), relu
    )
