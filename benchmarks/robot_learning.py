"""How quickly and how surely each learner finds the best chain, with oracle vision, over many seeds."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context

import numpy as np

from felice.agent.qlambda import QLambda
from felice.agent.task import Task
from felice.agent.trials import greedy_trial, learning_trial
from felice.configs.loader import load_config
from felice.robot.config import RunConfig
from felice.robot.sight import make_sight
from felice.unity_env.mock import MockScene

BEST = 90
LEARNERS = {
    "paper": ("paper", {}),
    "paper, --no-cooling": ("paper", {"cooling": False}),
    "default": ("default", {}),
    "default, 10% of searches fail": ("default", {"miss_rate": 0.1}),
}


def one_seed(config, seed):
    """Return actions and invalid actions by trial, and the greedy return after each trial."""
    scene = MockScene(config)
    sight = make_sight(scene, None)
    task, exam = Task(scene, sight, config.miss_rate), Task(scene, sight)
    learner, brief = QLambda(config, task.rules), replace(config, max_actions=13)
    rows = []
    for trial in range(1, config.trials + 1):
        steps = list(learning_trial(task, learner, config, seed, trial))
        earned = sum(step.reward for step in greedy_trial(exam, learner.policy(), brief, seed, trial))
        rows.append((len(steps), sum(not step.valid for step in steps), earned))
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    seeds = range(parser.parse_args().seeds)
    print("learner | trial 1: actions / invalid | trials 20-200 | seeds at 90 | actions until then")
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for name, (preset, settings) in LEARNERS.items():
            config = load_config(RunConfig, "robot", preset, overrides=settings)
            runs = np.array(list(pool.map(partial(one_seed, config), seeds)))
            actions, invalid, earned = runs.transpose(2, 0, 1)
            solved = earned[:, -1] == BEST
            # Up to the trial from which every later greedy trial earns 90.
            settled = np.minimum.accumulate(earned[:, ::-1] == BEST, axis=1)[:, ::-1]
            spent = actions.cumsum(axis=1)[seeds, settled.argmax(axis=1)][solved]
            print(
                f"{name} | {actions[:, 0].mean():.0f} / {invalid[:, 0].mean():.0f} | "
                f"{actions[:, 19:].mean():.1f} / {invalid[:, 19:].mean():.1f} | "
                f"{solved.sum()} of {len(seeds)} | "
                + (f"median {np.median(spent):.0f}, most {spent.max():.0f}" if solved.any() else "never"),
                flush=True,
            )


if __name__ == "__main__":
    main()
