"""Atari consoles, stepped four frames at a time, here or in a child process.

ALE holds Python's global lock while it runs, so threads can only emulate in parallel through children.
"""

import json
import mmap
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from felice.atari.games import WIDTH, open_game

FRAMES_PER_STEP = 4
RESET = 254
"""A command that starts a new game. Smaller ones are indices into the game's actions."""
_IDLE = 255
_SLOT = np.dtype([("outcome", "i4, i4, ?, ?, ?"), ("pixels", np.uint8, FRAMES_PER_STEP * 256 * WIDTH)])
"""A `Reply` in shared memory: the size of its screens, its other fields, and the screens."""

Screens = NDArray[np.uint8]
"""[2 to 4, height, width] palette bytes: a step's last frames, since some sprites show in only one."""


class Reply(NamedTuple):
    screens: Screens
    reward: int = 0
    life_lost: bool = False
    terminated: bool = False
    truncated: bool = False


class Rules(NamedTuple):
    """How a console plays. `shown_frames` is how many of a step's frames it replies with."""

    game: str
    sticky_actions: float = 0.0
    max_frames: int = 108_000
    shown_frames: int = FRAMES_PER_STEP


class Console:
    def __init__(self, rules: Rules, seed: int) -> None:
        self.rules = rules
        self.ale = open_game(rules.game, seed, rules.sticky_actions)
        self.actions = self.ale.getMinimalActionSet()

    def run(self, command: int, memory: NDArray[np.uint8] | None = None) -> Reply:
        """Carry out a command. The reply's screens are drawn at the start of `memory`, if that is given."""
        ale, shown = self.ale, self.rules.shown_frames
        screens: Screens = np.ndarray((shown, *ale.getScreenDims()), np.uint8, memory)
        if command == RESET:
            ale.reset_game()
            screens[:] = ale.getScreen()
            return Reply(screens)
        action, lives = self.actions[command], ale.lives()
        reward = sum(ale.act(action) for _ in range(FRAMES_PER_STEP - shown))
        for screen in screens:
            reward += ale.act(action)
            ale.getScreen(screen)
        over = ale.game_over(with_truncation=False)
        out_of_time = not over and ale.getEpisodeFrameNumber() >= self.rules.max_frames
        return Reply(screens, reward, ale.lives() < lives, over, out_of_time)


class Consoles(Protocol):
    def __len__(self) -> int: ...

    def run(self, commands: Mapping[int, int]) -> Iterator[tuple[int, Reply]]:
        """Give some consoles a command each. The numbered replies are valid until the next call.

        The consoles start at once, and only reading the replies waits for them.
        """

    def close(self) -> None: ...


class ConsoleProcess:
    """`Consoles` in a child process, which ends when its input closes, even after kill -9.

    Commands go down its standard input, and a byte on its output says that the replies are in shared memory.
    """

    def __init__(self, rules: Rules, seeds: Sequence[int]) -> None:
        with tempfile.TemporaryFile() as file:
            file.truncate(len(seeds) * _SLOT.itemsize)
            self._slots = _shared_slots(file.fileno())
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, json.dumps([rules, seeds])],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                # A standard stream is the one way to hand over a nameless file on every system.
                stderr=file,
                # Ctrl-C is for the parent, which saves its work first.
                process_group=0,
            )
        self._shown = rules.shown_frames

    def __len__(self) -> int:
        return len(self._slots)

    def run(self, commands: Mapping[int, int]) -> Iterator[tuple[int, Reply]]:
        assert self._child.stdin
        with suppress(OSError):  # Reading the replies reports a dead child.
            self._child.stdin.write(bytes([commands.get(number, _IDLE) for number in range(len(self))]))
        return self._replies(commands)

    def _replies(self, commands: Mapping[int, int]) -> Iterator[tuple[int, Reply]]:
        assert self._child.stdout
        if not self._child.stdout.read(1):
            raise RuntimeError(f"an emulator process ended unexpectedly, with exit code {self._child.wait()}")
        outcomes, pixels = self._slots["outcome"].tolist(), self._slots["pixels"]
        for number in commands:
            size, *outcome = outcomes[number]
            yield number, Reply(pixels[number, :size].reshape(self._shown, -1, WIDTH), *outcome)

    def close(self) -> None:
        with self._child:
            self._child.kill()


def _shared_slots(descriptor: int) -> NDArray[np.void]:
    return np.frombuffer(mmap.mmap(descriptor, 0), _SLOT)


def _serve(rules: Rules, seeds: list[int]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        # Otherwise a command makes this process take the core of the learner that sent it.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    slots, done = _shared_slots(2), os.dup(1)
    # Whatever the emulator prints must reach neither the pipe nor the shared memory.
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    consoles = [Console(rules, seed) for seed in seeds]
    outcomes, pixels = slots["outcome"], slots["pixels"]
    while commands := sys.stdin.buffer.read(len(consoles)):
        for number, command in enumerate(commands):
            if command != _IDLE:
                screens, *outcome = consoles[number].run(command, pixels[number])
                outcomes[number] = (screens.size, *outcome)
        os.write(done, b".")


if __name__ == "__main__":
    given_rules, given_seeds = json.loads(sys.argv[1])
    _serve(Rules(*given_rules), given_seeds)
