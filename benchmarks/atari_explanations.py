"""Whether the shipped agents' sentences are faithful, and how long one takes.

Usage: python benchmarks/atari_explanations.py [GAME...]

In every fifth state of the agent's own play, the object that the sentence names is removed, and so is the
other object that is nearest to it in size. Felice chooses the object by its own way of removing, so the test
takes another: it paints the object out of the raw screens, and the agent detects and acts afresh.
"""

import sys
import time
from dataclasses import replace
from itertools import count, islice

import numpy as np

import felice
from felice.atari.sprites.matcher import NOTHING
from felice.atari.sprites.sets import shipped_games

STATES = 1000


def painted_out(agent, moment, box, label):
    """Follow an object back through the screens, and cover it with the commonest colour beside it."""
    screens = moment.screens.copy()
    for screen in screens.reshape(-1, *screens.shape[2:])[::-1]:
        found = agent.tracker.find(screen[None], NOTHING)
        same = found[found.labels == label]
        distances = np.abs(same.centres - (box[:2] + box[2:] / 2)).max(1)
        if len(same) and distances.min() <= 7:
            box = same.boxes[distances.argmin()]
        x, y, width, height = box
        around = screen[max(y - 1, 0) : y + height + 1, max(x - 1, 0) : x + width + 1]
        inside = screen[y : y + height, x : x + width]
        ring = np.bincount(around.ravel(), minlength=256) - np.bincount(inside.ravel(), minlength=256)
        inside[:] = ring.argmax()
    return replace(moment, screens=screens)


def changes(agent, moment, saliency, index):
    objects = saliency.objects
    edited = painted_out(agent, moment, objects.boxes[index], objects.labels[index])
    afresh = agent.network.predict(agent.state(edited)[None])[0].argmax()
    return afresh != saliency.action, saliency.actions_without[index] != saliency.action


def measure(game):
    agent, rng = felice.load_atari_agent(game), np.random.default_rng(0)
    moments = islice((moment for seed in count() for moment in agent.play(seed)), 0, None, 5)
    pairs, times, states = [], [], 0
    while len(pairs) < STATES:
        moment, states, started = next(moments), states + 1, time.perf_counter()
        saliency = felice.object_saliency(agent, moment)
        felice.pixel_saliency(agent, moment)
        times.append((len(saliency.objects), 1000 * (time.perf_counter() - started)))
        others = np.flatnonzero(saliency.objects.labels != agent.tracker.player_label)
        others = rng.permutation(others[others != saliency.reason])
        if saliency.reason is not None and len(others):
            areas = np.log(saliency.objects.boxes[:, 2:].prod(1))
            alike = others[np.abs(areas[others] - areas[saliency.reason]).argmin()]
            pairs.append([changes(agent, moment, saliency, index) for index in (saliency.reason, alike)])
    (named, _), (other, other_own) = np.mean(pairs, axis=0)
    objects, milliseconds = np.transpose(times)
    crowded = objects >= 0.9 * objects.max()
    print(
        f"{game}: {STATES / states:.0%} of {states:,} states name one of several objects. Painted out, it "
        f"changes the action in {named:.1%}, the other in {other:.1%}: {named / other:.1f}x "
        f"({1 / other_own:.1f}x by Felice's own removal). "
        f"{np.median(milliseconds[crowded]):.1f} ms with {np.median(objects[crowded]):.0f} objects",
        flush=True,
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or shipped_games():
        measure(name)
