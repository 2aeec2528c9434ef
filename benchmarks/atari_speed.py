"""Training speed of Felice with object channels, against Stable-Baselines3 on pixels alone.

Usage: python benchmarks/atari_speed.py [GAME]

Both train the Nature network on 8 samples a step (DQN) or 1 (A2C). Each figure comes from a fresh
process, and the peer's is the best of its thread counts and, for A2C, of its two vector environments.
Last comes the default learner, against bare emulators on every core.
"""

import multiprocessing
import random
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import gymnasium
import torch
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack

import felice
from felice.atari.config import AtariConfig
from felice.atari.games import open_game

GAMES = AtariConfig.parallel_games
BATCH = AtariConfig.batch_size
STEPS = {"dqn": 384, "a2c": 2400}
WITH_CHANNELS = {"input": "pixels+objects", "network": "nature", "samples_per_step": 8, "warmup_steps": 0}
# For each learner: the peer's own defaults, then Felice's shape of batch.
PEERS = {
    "dqn": {
        "1 game, batch 32": (1, {"batch_size": 32, "train_freq": 4}),
        f"{GAMES} games, batch {BATCH}": (
            GAMES,
            {"batch_size": BATCH, "train_freq": 1, "gradient_steps": 8 * GAMES // BATCH},
        ),
    },
    "a2c": {"16 games": (16, {}), f"{GAMES} games": (GAMES, {})},
}


def ours(game, settings):
    with tempfile.TemporaryDirectory() as out:
        return felice.atari_train(game, out=out, games=1, **settings)["steps_per_second"]


def bare_emulator(game, steps=10_000):
    ale = open_game(game, seed=0)
    actions = random.Random(0).choices(ale.getMinimalActionSet(), k=steps)
    started = time.perf_counter()
    for action in actions:
        for _ in range(4):
            ale.act(action)
        if ale.game_over():
            ale.reset_game()
    return steps / (time.perf_counter() - started)


def peer(game, algo, games, settings, vector):
    """Return the speed with one thread or with all, whichever is higher."""
    env = VecFrameStack(make_atari_env(new_env, games, env_kwargs={"game": game}, vec_env_cls=vector), 4)
    if algo == "dqn":
        model = DQN(
            "CnnPolicy", env, buffer_size=5000, learning_starts=0, exploration_fraction=0.1, **settings
        )
    else:
        model = A2C("CnnPolicy", env, **settings)
    model.learn(32)
    speeds = []
    for threads in (torch.get_num_threads(), 1):
        torch.set_num_threads(threads)
        before, started = model.num_timesteps, time.perf_counter()
        model.learn(STEPS[algo], reset_num_timesteps=False)
        speeds.append((model.num_timesteps - before) / (time.perf_counter() - started))
    env.close()
    return max(speeds)


def new_env(game):
    return gymnasium.make(f"ale_py:ALE/{game}-v5", frameskip=1)


def alone(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main(game="MsPacman"):
    for algo, shapes in PEERS.items():
        speed = alone(ours, game, {**WITH_CHANNELS, "algo": algo, "steps": 4 * STEPS[algo]})
        vectors = (DummyVecEnv, SubprocVecEnv) if algo == "a2c" else (DummyVecEnv,)
        best = dict.fromkeys(shapes, 0.0)
        for shape, vector in product(shapes, vectors):
            best[shape] = max(best[shape], alone(peer, game, algo, *shapes[shape], vector))
        for shape, theirs in best.items():
            print(f"{algo}: Felice {speed:.0f} steps/s, SB3 with {shape} {theirs:.0f}: {speed / theirs:.2f}x")

    cores = torch.get_num_threads()
    with ProcessPoolExecutor(cores, multiprocessing.get_context("spawn")) as pool:
        bare = sum(pool.map(bare_emulator, [game] * cores))
    speed = alone(ours, game, {"steps": 30_000})
    print(f"qlambda on objects: {speed:.0f} steps/s, {cores} bare emulators {bare:.0f}: {speed / bare:.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
