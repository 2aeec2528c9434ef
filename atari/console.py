"""Atari consoles, stepped four frames at a time, here or in a child process.

ALE holds Python's global lock while it runs, so threads can only emulate in parallel through children.
"""

import json
import os
import signal
import struct
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from felice.atari.games import open_game

FRAMES_PER_STEP = 4
RESET = 254
"""A command that starts a new game. Smaller ones are indices into the game's actions."""
_IDLE = 255
_PIPE_BYTES = 2**19
"""Room for several replies, so that the child need not wait for each to be read."""
_HEADER = struct.Struct("<i???BHH")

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

    def run(self, command: int) -> Reply:
        ale, shown = self.ale, self.rules.shown_frames
        if command == RESET:
            ale.reset_game()
            return Reply(np.stack([ale.getScreen()] * shown))
        action, lives = self.actions[command], ale.lives()
        screens = np.empty((shown, *ale.getScreenDims()), np.uint8)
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
        """Give some consoles a command each. Yield every reply, with its console's number."""

    def close(self) -> None: ...


class ConsoleProcess:
    """`Consoles` in a child process, which ends when its input closes, even after kill -9."""

    def __init__(self, rules: Rules, seeds: Sequence[int]) -> None:
        self._count = len(seeds)
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, json.dumps([rules, seeds])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pipesize=_PIPE_BYTES,
            # Ctrl-C is for the parent, which saves its work first.
            process_group=0,
        )
        assert self._child.stdin
        assert self._child.stdout
        self._commands, self._replies = self._child.stdin, self._child.stdout

    def __len__(self) -> int:
        return self._count

    def run(self, commands: Mapping[int, int]) -> Iterator[tuple[int, Reply]]:
        with suppress(OSError):  # The read below reports a dead child.
            self._commands.write(bytes(commands.get(number, _IDLE) for number in range(self._count)))
            self._commands.flush()
        for number in sorted(commands):
            *outcome, frames, height, width = _HEADER.unpack(self._read(_HEADER.size))
            screens = np.frombuffer(self._read(frames * height * width), np.uint8)
            yield number, Reply(screens.reshape(frames, height, width), *outcome)

    def close(self) -> None:
        self._child.kill()
        self._child.wait()
        self._replies.close()
        with suppress(OSError):
            self._commands.close()

    def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        if self._replies.readinto(data) != size:  # type: ignore[attr-defined]
            raise RuntimeError(f"an emulator process ended unexpectedly, with exit code {self._child.wait()}")
        return data


def _serve(rules: Rules, seeds: list[int]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The emulator may print, so the replies get standard output's pipe to themselves.
    with suppress(OSError), os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)
        consoles = [Console(rules, seed) for seed in seeds]
        while commands := sys.stdin.buffer.read(len(consoles)):
            for console, command in zip(consoles, commands, strict=True):
                if command != _IDLE:
                    screens, *outcome = console.run(command)
                    replies.write(_HEADER.pack(*outcome, *screens.shape) + screens.data)
                    replies.flush()


if __name__ == "__main__":
    given_rules, given_seeds = json.loads(sys.argv[1])
    _serve(Rules(*given_rules), given_seeds)
