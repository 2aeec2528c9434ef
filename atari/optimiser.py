"""Adam over the gradients of several workers, with moments that can be saved as arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn


class Optimiser:
    def __init__(self, network: nn.Module, max_norm: float) -> None:
        self._parameters = list(network.parameters())
        self._adam = torch.optim.Adam(self._parameters, eps=1e-6, fused=True)
        self._max_norm = max_norm

    @torch.no_grad()
    def step(self, gradients: Sequence[Sequence[Tensor]], learning_rate: float) -> None:
        """Apply the mean of the workers' gradients, shortened to the longest norm allowed."""
        sums = [_laid_out_as(*pair) for pair in zip(self._parameters, gradients[0], strict=True)]
        for gradient in gradients[1:]:
            for total, share in zip(sums, gradient, strict=True):
                total += share
        norm = nn.utils.get_total_norm(sums)
        if not norm.isfinite():
            raise RuntimeError("learning diverged: a gradient is not finite. Try a lower --learning-rate")
        factor = 1 / (norm / self._max_norm).clamp(min=len(gradients))
        for parameter, total in zip(self._parameters, sums, strict=True):
            parameter.grad = total.mul_(factor)
        self._adam.param_groups[0]["lr"] = learning_rate
        self._adam.step()

    def moments(self) -> dict[str, NDArray[Any]]:
        saved = self._adam.state_dict()["state"]
        return {f"adam/{i}/{name}": value.cpu().numpy() for i in saved for name, value in saved[i].items()}

    def load_moments(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        for key, array in arrays.items():
            if key.startswith("adam/"):
                _, index, name = key.split("/")
                parameter = self._parameters[int(index)]
                moment = torch.tensor(array, device=parameter.device)
                self._adam.state[parameter][name] = (
                    moment if name == "step" else _laid_out_as(parameter, moment)
                )


def _laid_out_as(parameter: Tensor, values: Tensor) -> Tensor:
    """Give values their parameter's order in memory, which fused Adam takes for granted."""
    return values if values.stride() == parameter.stride() else torch.empty_like(parameter).copy_(values)
