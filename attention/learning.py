"""Learns the weights from V1 to V4/IT by gradient descent on practice scenes, dwelling on mistakes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from numpy.typing import NDArray

from felice.attention import v1
from felice.attention.drive import FIELD, Weights, pad, respond
from felice.attention.lessons import BACKGROUND, Example, Lesson, lessons
from felice.attention.model import AttentionModel, one_blas_thread
from felice.attention.v1 import Floats
from felice.detection.detector import Image

FEATURES = 16
TEMPLATES = 48
SCENES = (300, 80)
_BATCH = 64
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
        self.fields = np.zeros((_MEMORY, FIELD, FIELD, v1.CHANNELS), np.uint8)
        self.answers = np.zeros((_MEMORY, 2), np.intp)
        self.log_extents = np.zeros((_MEMORY, 2), np.float32)
        self.seen = 0

    def study(self, lesson: Lesson, weights: Weights, rng: Generator) -> None:
        padded, answers = pad(lesson.cells), lesson.answers.reshape(-1, 2)
        evidence = respond(weights, padded).reshape(len(answers), -1)[:, :-2]
        is_object = answers[:, 0] != BACKGROUND
        evidence[np.arange(len(answers)), answers[:, 1]] -= 100 * (answers[:, 1] != BACKGROUND)
        # Noise spreads the picks over several mistakes, instead of the neighbours of the worst one.
        wrongness = np.where(is_object, -np.inf, evidence.max(axis=1) + rng.gumbel(size=len(answers)))
        objects = np.flatnonzero(is_object & (rng.random(len(answers)) < 0.6))
        picks = np.r_[objects, np.argsort(-wrongness)[:24], rng.integers(len(answers), size=6)]
        slots = (self.seen + np.arange(len(picks))) % _MEMORY
        windows = sliding_window_view((padded * 255 + 0.5).astype(np.uint8), self.fields.shape[1:])
        self.fields[slots] = windows[(*np.divmod(picks, lesson.cells.shape[1]), 0)]
        self.answers[slots] = answers[picks]
        self.log_extents[slots] = lesson.log_extents.reshape(-1, 2)[picks]
        self.seen += len(picks)

    def sample(self, rng: Generator) -> tuple[Image, NDArray[np.intp], Floats]:
        picks = rng.integers(min(self.seen, _MEMORY), size=_BATCH)
        return self.fields[picks], self.answers[picks], self.log_extents[picks]


class _Learner:
    """AdamW on the weights. It works on V1 rates less their mean, which speeds learning."""

    def __init__(self, objects: int, mean: Floats, rng: Generator) -> None:
        def random(*shape: int) -> Floats:
            return rng.standard_normal(shape, np.float32) / np.float32(np.prod(shape[:-1]) ** 0.5)

        self.mean = mean
        self.centred = Weights(
            mixing=3 * random(v1.CHANNELS, FEATURES),
            mixing_bias=np.zeros(FEATURES, np.float32),
            templates=random(FIELD, FIELD * FEATURES, TEMPLATES),
            template_bias=np.zeros(TEMPLATES, np.float32),
            readout=random(TEMPLATES, objects + 2),
            readout_bias=np.zeros(objects + 2, np.float32),
        )
        self.moments = [np.zeros((2, weight.size), np.float32) for weight in self.centred]

    def weights(self) -> Weights:
        return self.centred._replace(mixing_bias=self.centred.mixing_bias - self.mean @ self.centred.mixing)

    def step(self, fields: Image, answers: NDArray[np.intp], log_extents: Floats, rate: float) -> None:
        slopes = gradients(self.weights(), fields * np.float32(1 / 255), answers, log_extents)
        slopes.mixing[:] -= np.outer(self.mean, slopes.mixing_bias)
        for weight, slope, moments, scale in zip(self.centred, slopes, self.moments, SCALES, strict=True):
            _adam(weight.reshape(-1), slope.reshape(-1), moments, rate * scale, rate * _DECAY)


SCALES = (5, 1, 0.5, 1, 2, 2)


def gradients(weights: Weights, fields: Floats, answers: NDArray[np.intp], log_extents: Floats) -> Weights:
    """Back-propagate the loss on receptive fields, [n, FIELD, FIELD, channels]: names, and squared box error."""
    cells, templates = fields.reshape(-1, v1.CHANNELS), weights.templates.reshape(-1, len(weights.readout))
    features = (cells @ weights.mixing).reshape(len(fields), -1)
    features += np.tile(weights.mixing_bias, FIELD**2)
    np.maximum(features, 0, out=features)
    matches = np.maximum(features @ templates + weights.template_bias, 0)
    outputs = matches @ weights.readout + weights.readout_bias
    box_error = (outputs[:, -2:] - log_extents) * (answers[:, :1] != BACKGROUND)
    by_output = np.c_[_error(outputs[:, :-2], answers), box_error] / len(fields)
    by_match = by_output @ weights.readout.T * (matches > 0)
    by_feature = by_match @ templates.T * (features > 0)
    return Weights(
        mixing=cells.T @ by_feature.reshape(len(cells), -1),
        mixing_bias=by_feature.sum(axis=0).reshape(FIELD**2, -1).sum(axis=0),
        templates=(features.T @ by_match).reshape(weights.templates.shape),
        template_bias=by_match.sum(axis=0),
        readout=matches.T @ by_output,
        readout_bias=by_output.sum(axis=0),
    )


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _adam(weight: Floats, slope: Floats, moments: Floats, rate: float, decay: float) -> None:
    mean, square = moments[0], moments[1]
    step, keep, tiny = np.float32(rate), np.float32(1 - decay), np.float32(1e-12)
    for n in range(len(weight)):
        # `tiny` keeps the moments of a silent cell from turning denormal, which is slow.
        mean[n] += np.float32(0.1) * (slope[n] + tiny * tiny - mean[n])
        square[n] += np.float32(0.01) * (slope[n] * slope[n] + tiny - square[n])
        weight[n] = keep * weight[n] - step * mean[n] / np.sqrt(square[n])
