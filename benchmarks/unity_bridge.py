"""The ML-Agents transport on the stand-in player: speed beside stock mlagents-envs, and a killed player.

With --learn, also a whole run through the stand-in, and a replay there of a policy learned in the mock.
"""

import io
import itertools
import shutil
import socket
import statistics
import sys
import sysconfig
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from unittest import mock

import numpy as np
import psutil
from grpc._server import _Server

import felice
from felice.bridge.unity.adapter import ActionTuple, UnityEnvironment

STAND_IN = shutil.which("felice-stand-in", path=sysconfig.get_path("scripts"))
BEHAVIOUR = "Felice?team=0"
ROUNDS, STEPS = 7, 60


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class OnePicture(io.BytesIO):
    """Replaces the stock client's partial file object, which Pillow 13.1 cannot read."""

    original_tell = io.BytesIO.tell


@contextmanager
def stock_environment():
    """Stock 0.28.0, mended for today's protobuf and Pillow, and kept off the network's other interfaces."""
    bind = _Server.add_insecure_port
    with mock.patch.object(
        _Server, "add_insecure_port", lambda s, a: bind(s, a.replace("[::]", "127.0.0.1"))
    ):
        stock = UnityEnvironment(
            STAND_IN, base_port=free_port(), additional_args=["--images", "channel-last"]
        )
    with closing(stock), mock.patch("mlagents_envs.rpc_utils.OffsetBytesIO", OnePicture):
        stock.reset()
        yield stock


def stock_look(stock, pan):
    stock.set_actions(BEHAVIOUR, ActionTuple(np.array([[pan / 180, -20 / 90]]), np.array([[3]])))
    stock.step()
    return stock.get_steps(BEHAVIOUR)[0]


def compare_speed():
    with stock_environment() as stock, felice.connect(STAND_IN, player_flags="--images channel-last") as ours:
        steppers = {
            "stock": lambda pan: stock_look(stock, pan).obs[0],
            "ours, each picture decoded": lambda pan: (ours.look(pan, -20), ours.see()),
            "ours, no picture wanted": lambda pan: ours.look(pan, -20),
        }
        rates = {name: [] for name in steppers}
        for _ in range(ROUNDS):
            for name, step in steppers.items():
                start = time.perf_counter()
                for pan in np.linspace(-20, 20, STEPS):
                    step(pan)
                rates[name].append(STEPS / (time.perf_counter() - start))
    for name, rate in rates.items():
        ratio = statistics.median(rate) / statistics.median(rates["stock"])
        print(f"{name:<28}{statistics.median(rate):5.0f} steps/s  {ratio:.2f}x")


def kill_players(killed):
    for player in psutil.Process().children():
        player.kill()
    killed.append(time.perf_counter())


def time_kills():
    for delay, once_connected in itertools.product((0.1, 0.3, 0.5, 0.7, 0.9), (False, True)):
        killed = []
        timer = threading.Timer(delay, kill_players, [killed])
        try:
            if not once_connected:
                timer.start()
            with felice.connect(STAND_IN) as scene:
                if once_connected:
                    timer.start()
                while not killed or time.perf_counter() < killed[0] + 10:
                    scene.show("mug", felice.Pose("box", 0))
                    scene.look(0, -20)
            print("the kill went unnoticed")
        except felice.SceneError as error:
            late = time.perf_counter() - killed[0]
            print(f"{late:.2f} s after the kill: {str(error).splitlines()[0]}")


def learn():
    with tempfile.TemporaryDirectory() as folder:
        felice.run(out=f"{folder}/mock", trials=40)
        for name, result in {
            "learned in the stand-in": felice.run(out=f"{folder}/unity", scene=STAND_IN, trials=40),
            "learned in the mock, played there": felice.play(f"{folder}/mock", scene=STAND_IN),
        }.items():
            shown = {
                key: result.get(key) for key in ("greedy_return", "searches", "correct_searches", "seconds")
            }
            print(name, shown)


if __name__ == "__main__":
    compare_speed()
    time_kills()
    if "--learn" in sys.argv:
        learn()
