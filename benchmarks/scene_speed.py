"""Milliseconds for each call of the mock scene, in process and over ZeroMQ, and the time to start it."""

import statistics
import time

import felice

CALLS = {
    "see": lambda scene, seed: scene.see(),
    "see overview": lambda scene, seed: scene.see("overview"),
    "show": lambda scene, seed: scene.show("mug", felice.Pose("table", seed)),
    "truth": lambda scene, seed: scene.truth(),
    "look": lambda scene, seed: scene.look(5, -20),
}


def median_milliseconds(scene, call):
    seconds = []
    for seed in range(40):
        scene.reset(seed)
        scene.move(("box", "table")[seed % 2])
        start = time.perf_counter()
        call(scene, seed)
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds)


def main():
    for address in ("inprocess", "mock"):
        for settings in ({}, {"layout": "room", "objects": 8}):
            start = time.perf_counter()
            with felice.connect(address, **settings) as scene:
                scene.see()
                print(f"{address} {settings}: first frame after {time.perf_counter() - start:.2f} s")
                for name, call in CALLS.items():
                    print(f"  {name:<14}{median_milliseconds(scene, call):6.2f} ms")


if __name__ == "__main__":
    main()
