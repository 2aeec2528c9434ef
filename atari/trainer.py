"""The one training loop: workers play and compute gradients, and Adam applies them.

A3C applies each gradient as it arrives, to weights that other workers may have changed meanwhile. Every
other learner waits for all its workers and applies their mean, so a seed repeats its run exactly.
"""

import copy
import time
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import ALL_COMPLETED, FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np
import psutil
import torch
from numpy.typing import NDArray
from torch import Tensor

from felice.atari.actor_critic import ActorCriticWorker
from felice.atari.agent import AtariAgent
from felice.atari.evaluation import evaluate
from felice.atari.lanes import open_lanes
from felice.atari.q_learning import QWorker, replay_capacity
from felice.atari.replay import replay_bytes
from felice.atari.worker import Tally, Worker

ROW_STEPS = 500
RECENT_GAMES = 50
_TRAINING = 0

Arrays = Mapping[str, NDArray[Any]]
Gradient = tuple[float, Sequence[Tensor]]
"""A loss and its gradient."""


class Trainer:
    """Trains an agent for its config's steps. It can be stopped, saved and restored between rows."""

    def __init__(self, agent: AtariAgent) -> None:
        _check_memory(agent)
        self.agent, self.config = agent, agent.config
        self.steps = self.games = 0
        self.seconds = 0.0
        self._asynchronous = self.config.algo == "a3c"
        self._bf16 = self.config.bf16 and has_bf16(agent.network.device)
        self._parameters = list(agent.network.parameters())
        self._optimizer = torch.optim.Adam(self._parameters, eps=1e-6, fused=True)
        self._recent_scores: deque[float] = deque(maxlen=RECENT_GAMES)
        self._reward_sizes: set[float] = set()
        self._losses: list[float] = []

    @property
    def progress(self) -> float:
        return min(self.steps / self.config.steps, 1.0)

    def learn(self) -> Generator[dict[str, float], None, None]:
        if self.progress == 1:
            return
        config, network = self.config, self.agent.network
        rngs = np.random.default_rng([config.seed, _TRAINING, self.steps]).spawn(config.workers)
        with open_lanes(self.agent, config.games_per_worker, rngs) as (pool, arcades):
            kind = QWorker if config.uses_replay else ActorCriticWorker
            workers = [
                kind(config, copy.deepcopy(network) if self._asynchronous else network, arcade, rng)
                for arcade, rng in zip(arcades, rngs, strict=True)
            ]
            # Compile the first layer before the clock starts.
            pool.submit(lambda: network(network.background[None]).values.sum().backward()).result()
            logged, clock = self.steps, time.perf_counter()
            for _ in self._updates(pool, workers):
                if self.steps - logged >= ROW_STEPS or self.progress == 1:
                    self.seconds += time.perf_counter() - clock
                    yield self._row(logged)
                    logged, clock = self.steps, time.perf_counter()

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        """Return the weights, Adam's moments and the counts. The games and any replay memory start afresh."""
        arrays, facts = self.agent.weights()
        for index, moments in self._optimizer.state_dict()["state"].items():
            arrays |= {f"adam/{index}/{name}": value.cpu().numpy() for name, value in moments.items()}
        counts = {"steps": self.steps, "games": self.games, "seconds": self.seconds}
        return arrays, {**facts, **counts, "scores": [*self._recent_scores], "rewards": [*self._reward_sizes]}

    def restore(self, arrays: Arrays, facts: Mapping[str, Any]) -> None:
        self.agent.load_weights(arrays, facts)
        for key, array in arrays.items():
            if key.startswith("adam/"):
                _, index, name = key.split("/")
                parameter, saved = self._parameters[int(index)], torch.tensor(array)
                # Fused Adam reads a moment in its parameter's memory order.
                moment = (
                    saved.to(parameter.device) if name == "step" else torch.empty_like(parameter).copy_(saved)
                )
                self._optimizer.state[parameter][name] = moment
        self.steps, self.games, self.seconds = facts["steps"], facts["games"], facts["seconds"]
        self._recent_scores.extend(facts["scores"])
        self._reward_sizes = set(facts["rewards"])

    def _updates(self, pool: ThreadPoolExecutor, workers: Sequence[Worker]) -> Iterator[None]:
        losses = {worker: worker.losses() for worker in workers}
        busy: dict[Worker, Future[Gradient | None]] = {}
        while self.progress < 1:
            for worker in workers:
                if worker not in busy:
                    worker.progress, worker.tally = (
                        self.progress,
                        Tally(reward_sizes=self._reward_sizes.copy()),
                    )
                    busy[worker] = pool.submit(self._gradient, worker, losses[worker])
            done = wait(
                busy.values(), return_when=FIRST_COMPLETED if self._asynchronous else ALL_COMPLETED
            ).done
            finished = [worker for worker in busy if busy[worker] in done]
            if gradients := [gradient for worker in finished if (gradient := busy.pop(worker).result())]:
                pool.submit(self._update, gradients, finished).result()
            for worker in finished:
                self._count(worker.tally)
            yield

    def _gradient(self, worker: Worker, losses: Iterator[Tensor | None]) -> Gradient | None:
        # Autocast's cache would hand the update a copy of the weights that was made without gradients.
        with torch.autocast(worker.network.device.type, torch.bfloat16, self._bf16, cache_enabled=False):
            loss = next(losses)
        return (
            None if loss is None else (loss.item(), torch.autograd.grad(loss, [*worker.network.parameters()]))
        )

    @torch.no_grad()
    def _update(self, gradients: list[Gradient], workers: list[Worker]) -> None:
        for parameter, *shares in zip(
            self._parameters, *(gradient for _, gradient in gradients), strict=True
        ):
            parameter.grad = _in_order_of(parameter, shares[0])
            for share in shares[1:]:
                parameter.grad += share
        # Adam ignores a constant factor, so the sum serves for the mean.
        norm = torch.nn.utils.clip_grad_norm_(
            self._parameters, self.config.max_gradient_norm * len(gradients)
        )
        if not norm.isfinite():
            raise RuntimeError("learning diverged: a gradient is not finite. Try a lower --learning-rate")
        self._optimizer.param_groups[0]["lr"] = self.config.learning_rate * (1 - self.progress)
        self._optimizer.step()
        self._losses += [loss for loss, _ in gradients]
        if self._asynchronous:
            for worker in workers:
                worker.network.load_state_dict(self.agent.network.state_dict())

    def _count(self, tally: Tally) -> None:
        self.steps += tally.steps
        self.games += len(tally.scores)
        self._recent_scores.extend(tally.scores)
        self._reward_sizes |= tally.reward_sizes

    def _row(self, steps_before: int) -> dict[str, float]:
        row = {"steps": self.steps, "games": self.games, "steps_per_second": self.steps / self.seconds}
        if self._recent_scores:
            row["score"] = float(np.mean(self._recent_scores))
        if self._losses:
            row["loss"] = float(np.mean(self._losses))
            self._losses.clear()
        if (every := self.config.eval_every_steps) and self.steps // every > steps_before // every:
            row["eval_score"] = float(np.mean(evaluate(self.agent)))
        return row


def has_bf16(device: torch.device) -> bool:
    """Tell whether the hardware computes in bfloat16. Emulating it is far slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))


def _in_order_of(parameter: Tensor, gradient: Tensor) -> Tensor:
    """Lay a gradient out in memory as its parameter is, which fused Adam takes for granted."""
    return (
        gradient if gradient.stride() == parameter.stride() else torch.empty_like(parameter).copy_(gradient)
    )


def _check_memory(agent: AtariAgent) -> None:
    config = agent.config
    if config.uses_replay:
        steps, free = replay_capacity(config) * config.workers, psutil.virtual_memory().available
        if (needed := replay_bytes(steps, agent.eye)) > free:
            raise ValueError(
                f"a replay memory of {steps:,} steps needs {needed / 1e9:,.1f} GB, "
                f"and {free / 1e9:.1f} GB are free; set --replay-steps below {steps * free // needed:,}"
            )
