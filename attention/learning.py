"""Learns the weights from V1 to V4/IT by gradient descent on practice scenes, dwelling on mistakes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
from numba import njit
from numpy.random import Generator
from numpy.typing import NDArray

from felice.attention import v1
from felice.attention.drive import FIELD, Stage, Weights, activate, pad, respond
from felice.attention.lessons import BACKGROUND, Example, Lesson, lessons
from felice.attention.model import AttentionModel, one_blas_thread
from felice.attention.v1 import Floats
from felice.detection.detector import Image

STAGES = ((1, 16), (2, 32), (2, 48), (3, 64))
SCENES = (300, 80)
_BATCH = 64
HARD = 24
_STEPS_PER_SCENE = 4
_RATE = 3e-3
_DECAY = 0.05
_MEMORY = 12_000
_SCENES_AHEAD = 10


@one_blas_thread
def learn(
    views: Mapping[str, Sequence[Image]],
    seed: int,
    *,
    with_scenery: bool = False,
    progress: Callable[[float], None] = lambda done: None,
) -> AttentionModel:
    """Teach a model from RGBA views of each object, in which alpha marks the object.

    With `with_scenery`, the colours outside the object are the place where it will be searched for.
    """
    examples = [Example.of(n, view, with_scenery) for n, group in enumerate(views.values()) for view in group]
    scene_rng, rng = np.random.default_rng(seed).spawn(2)
    count = SCENES[0] + SCENES[1] * len(views)
    scenes = lessons(examples, scene_rng)
    learner = _Learner(
        len(views),
        np.array([lesson.cells.mean(axis=(0, 1)) for lesson in islice(scenes, 10)]).mean(axis=0),
        rng,
    )
    memory = _Memory()
    for number, lesson in enumerate(_prepared_ahead(islice(scenes, count))):
        memory.study(lesson, learner.weights(), rng)
        done = (number + 1) / count
        for _ in range(_STEPS_PER_SCENE):
            learner.step(*memory.sample(rng), rate=_RATE * min(20 * done, 1.02 - done))
        progress(done)
    return AttentionModel(tuple(views), learner.weights())


def _prepared_ahead(scenes: Iterator[Lesson]) -> Iterator[Lesson]:
    """Make the next scenes on a second core. Their order, and so the model, is the same on any machine."""
    with ThreadPoolExecutor(1) as worker:
        coming = worker.submit(list, islice(scenes, _SCENES_AHEAD))
        while ready := coming.result():
            coming = worker.submit(list, islice(scenes, _SCENES_AHEAD))
            yield from ready


def _error(evidence: Floats, answers: NDArray[np.intp]) -> Floats:
    """Return the gradient of -log P(a right answer) by each object's evidence, [cells, objects].

    P is a softmax over the objects and the background, whose evidence is 0.
    """
    logits = np.pad(evidence, ((0, 0), (0, 1)))
    believed = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -30))
    right = np.zeros_like(believed)
    np.put_along_axis(right, answers, np.take_along_axis(believed, answers, axis=1), axis=1)
    error: Floats = believed / believed.sum(axis=1, keepdims=True) - right / right.sum(axis=1, keepdims=True)
    return error[:, :-1]


class _Memory:
    """The latest receptive fields worth practising: objects, the worst mistakes, and a few at random."""

    def __init__(self) -> None:
        self.fields = np.zeros((_MEMORY, FIELD**2, v1.CHANNELS), np.uint8)
        self.answers = np.zeros((_MEMORY, 2), np.intp)
        self.log_extents = np.zeros((_MEMORY, 2), np.float32)
        self.seen = 0
        self.order = field_order([side for side, _ in STAGES])

    def study(self, lesson: Lesson, weights: Weights, rng: Generator) -> None:
        padded, answers = pad(lesson.cells), lesson.answers.reshape(-1, 2)
        evidence = respond(weights, padded).reshape(len(answers), -1)[:, :-2]
        is_object = answers[:, 0] != BACKGROUND
        evidence[np.arange(len(answers)), answers[:, 1]] -= 100 * (answers[:, 1] != BACKGROUND)
        # Noise spreads the picks over several mistakes, instead of the neighbours of the worst one.
        wrongness = np.where(is_object, -np.inf, evidence.max(axis=1) + rng.gumbel(size=len(answers)))
        objects = np.flatnonzero(is_object & (rng.random(len(answers)) < 0.6))
        picks = np.r_[objects, np.argpartition(-wrongness, HARD)[:HARD], rng.integers(len(answers), size=6)]
        slots = (self.seen + np.arange(len(picks))) % _MEMORY
        rows, columns = np.array(np.divmod(picks, lesson.cells.shape[1]))[..., None] + self.order[:, None]
        self.fields[slots] = (padded * 255 + 0.5).astype(np.uint8)[rows, columns]
        self.answers[slots] = answers[picks]
        self.log_extents[slots] = lesson.log_extents.reshape(-1, 2)[picks]
        self.seen += len(picks)

    def sample(self, rng: Generator) -> tuple[Image, NDArray[np.intp], Floats]:
        picks = rng.integers(min(self.seen, _MEMORY), size=_BATCH)
        return self.fields[picks], self.answers[picks], self.log_extents[picks]


class _Learner:
    """AdamW on the weights. It works on V1 rates less their mean, which speeds learning."""

    def __init__(self, objects: int, mean: Floats, rng: Generator) -> None:
        self.mean = mean
        self.centred: list[Stage] = []
        inputs = v1.CHANNELS
        for side, outputs in (*STAGES, (1, objects + 2)):
            spread = (2 if self.centred else 20) ** 0.5 / (side * inputs**0.5)
            weights = rng.normal(0, spread, (side, side, inputs, outputs)).astype(np.float32)
            self.centred.append(Stage(weights, np.zeros(outputs, np.float32)))
            inputs = outputs
        self.moments = [[np.zeros((2, part.size), np.float32) for part in stage] for stage in self.centred]

    def weights(self) -> Weights:
        first, *rest = self.centred
        return first._replace(bias=first.bias - self.mean @ first.weights.sum(axis=(0, 1))), *rest

    def step(self, fields: Image, answers: NDArray[np.intp], log_extents: Floats, rate: float) -> None:
        slopes = gradients(self.weights(), fields * np.float32(1 / 255), answers, log_extents)
        slopes[0].weights[:] -= np.outer(self.mean, slopes[0].bias)
        for stage, slope, moments in zip(self.centred, slopes, self.moments, strict=True):
            step = rate * (100 / stage.weights[..., 0].size) ** 0.5 * (3 if stage is self.centred[0] else 1)
            _adam(stage.weights.reshape(-1), slope.weights.reshape(-1), moments[0], step, rate * _DECAY)
            _adam(stage.bias, slope.bias, moments[1], rate, 0.0)


def field_order(sides: Sequence[int]) -> NDArray[np.intp]:
    """Return the rows and columns, [2, FIELD**2], of a field's cells, so that each stage reads runs of them."""
    order, spacing = np.zeros((2, 1), np.intp), 1
    for side in sides:
        order = (np.indices((side, side)).reshape(2, -1, 1) * spacing + order[:, None]).reshape(2, -1)
        spacing *= side
    return order


def gradients(weights: Weights, fields: Floats, answers: NDArray[np.intp], log_extents: Floats) -> Weights:
    """Back-propagate the loss on fields, [n, FIELD**2, channels] in `field_order`: names and squared box error."""
    matrices = [stage.weights.reshape(-1, len(stage.bias)) for stage in weights]
    rates, inputs = fields, []
    for stage, matrix in zip(weights, matrices, strict=True):
        inputs.append(rates.reshape(-1, len(matrix)))
        rates = inputs[-1] @ matrix
        activate(rates, stage.bias, -np.inf if stage is weights[-1] else 0.0)
    box_error = (rates[:, -2:] - log_extents) * (answers[:, :1] != BACKGROUND)
    error = np.hstack([_error(rates[:, :-2], answers), box_error]) / len(fields)
    slopes: list[Stage] = []
    for stage, matrix, given in zip(weights[::-1], matrices[::-1], inputs[::-1], strict=True):
        error = error.reshape(len(given), -1)
        slopes.append(Stage((given.T @ error).reshape(stage.weights.shape), np.ones(len(error), np.float32) @ error))
        if stage is not weights[0]:
            error = error @ matrix.T
            error *= given > 0
    return tuple(slopes[::-1])


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _adam(weight: Floats, slope: Floats, moments: Floats, rate: float, decay: float) -> None:
    mean, square = moments[0], moments[1]
    step, keep, tiny = np.float32(rate), np.float32(1 - decay), np.float32(1e-12)
    for n in range(len(weight)):
        # `tiny` keeps the moments of a silent cell from turning denormal, which is slow.
        mean[n] += np.float32(0.1) * (slope[n] + tiny * tiny - mean[n])
        square[n] += np.float32(0.01) * (slope[n] * slope[n] + tiny - square[n])
        weight[n] = keep * weight[n] - step * mean[n] / np.sqrt(square[n])
