"""In the mock scene: teaching time, right fixations, and one search against the plain NumPy equations."""

import runpy
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import felice
from felice.vision.scene_teaching import teach_from_scene

plain_search = runpy.run_path(str(Path(__file__).parents[1] / "tests/attention/equations.py"))["search"]


def timed(call, *arguments):
    start = time.perf_counter()
    return call(*arguments), time.perf_counter() - start


def measure(scene):
    model, seconds = timed(teach_from_scene, scene, 0)
    print(f"  teaching: {seconds:.1f} s")
    right, ours, plain = [], [], []
    for seed in range(200):
        name = model.labels[seed % len(model.labels)]
        view = scene.show(name, felice.Pose(("box", "table")[seed // 100], seed))
        found, seconds = timed(model.detect, view.image, [name])
        ours.append(seconds)
        right.append(len(found) > 0 and view.mask[tuple(found.centres[0, ::-1].astype(int))])
        if seed % 40 == 0:
            with threadpool_limits(1):
                plain.append(timed(plain_search, model, view.image, name)[1])
    ours, plain = 1000 * np.median(ours), 1000 * np.median(plain)
    print(f"  {sum(right)} of {len(right)} saccades land on the object's own pixels")
    print(f"  one search: {ours:.1f} ms; plain NumPy: {plain:.0f} ms ({plain / ours:.0f}x)")


if __name__ == "__main__":
    for settings in ({}, {"look": "dusk"}, {"layout": "room", "objects": 8}):
        print(settings or "default")
        with felice.connect("inprocess", **settings) as scene:
            scene.see()
            measure(scene)
