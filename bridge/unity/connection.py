"""ML-Agents' `UnityEnvironment` on a gRPC server of our own: loopback only, and no wait without an end."""

import atexit
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Any

from felice.bridge.child import TICK, Child
from felice.bridge.scene import SceneError
from felice.bridge.unity.adapter import Message, UnityEnvironment, grpc, service
from felice.bridge.unity.behaviour import GO_ON, STOP

MAX_MESSAGE_BYTES = 256 << 20
EXIT_SECONDS = 2.0
"""How long a player that was told to quit, or says that it will, may take."""


class _Daemons:
    """Runs gRPC's calls. In a ThreadPoolExecutor, one that still waits would keep Python from exiting."""

    def submit(self, call: Callable[..., Any], *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        threading.Thread(target=lambda: future.set_result(call(*arguments)), daemon=True).start()
        return future


class Communicator:
    """Takes the place of ML-Agents' RpcCommunicator. Unity calls us, and waits in that call for its orders.

    Attributes:
        player: The process to watch, unless Unity is the editor.
        phase: What is going on, in words that complete an error.
        deadline: Seconds to wait for Unity's next call.
    """

    def __init__(self, port: int, deadline: float) -> None:
        self.player: Child | None = None
        self.phase, self.deadline = "before it connected", deadline
        self._unanswered = False
        self._calls: SimpleQueue[Any] = SimpleQueue()
        self._orders: SimpleQueue[Any] = SimpleQueue()
        options = [("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES)]
        self._server = grpc.server(_Daemons(), options=options)
        service.add_UnityToExternalProtoServicer_to_server(self, self._server)
        try:
            self.port: int = self._server.add_insecure_port(f"127.0.0.1:{port}")
        except RuntimeError:
            raise SceneError(f"port {port} is taken; end the other run, or set --editor-port") from None
        self._server.start()

    def Exchange(self, message: Any, _context: Any) -> Any:
        """gRPC calls this, on another thread."""
        self._calls.put(message)
        return self._orders.get() if message.header.status == GO_ON else message

    def initialize(self, inputs: Any, _poll: Any) -> Any:
        greeting = self._receive()
        self.phase = "during the handshake"
        self.exchange(inputs, _poll)
        return greeting

    def exchange(self, inputs: Any, _poll: Any) -> Any:
        # Nothing numbers these messages, so a late answer would pass for that of the next call.
        if self._unanswered:
            raise SceneError("an earlier call to Unity was never answered; connect again")
        self._unanswered = True
        self._orders.put(Message(header={"status": GO_ON}, unity_input=inputs))
        output, self._unanswered = self._receive(), False
        return output

    def close(self) -> None:
        self._orders.put(Message(header={"status": STOP}))
        # At Python's exit gRPC's threads are gone, and so is the need to wait for them.
        if not sys.is_finalizing():
            self._server.stop(EXIT_SECONDS).wait(2 * EXIT_SECONDS)

    def _receive(self) -> Any:
        end = time.monotonic() + self.deadline
        while time.monotonic() < end:
            try:
                message = self._calls.get(timeout=TICK)
            except Empty:
                self._check_player(0)
                continue
            if message.header.status != GO_ON:
                self._check_player(EXIT_SECONDS)
                raise SceneError(f"Unity left {self.phase}; was Play stopped?")
            return message.unity_output
        if self.phase == "before it connected":
            hint = "the scene needs a Felice agent, and perhaps a longer --start-deadline"
        else:
            hint = "it hangs, is paused, or its agent was destroyed or asks for no decision"
        raise SceneError(f"Unity was silent for {self.deadline:g} s {self.phase}; {hint}")

    def _check_player(self, patience: float) -> None:
        if self.player and (ending := self.player.ending(patience)):
            raise SceneError(f"the Unity player {ending} {self.phase}")


class Environment(UnityEnvironment):  # type: ignore[misc]
    """Its `get_steps` gives lists of AgentInfoProto, so a picture is decoded only if it is wanted.

    The stock decoder also knows only one image layout, and turns every picture into floats.
    """

    def __init__(self, communicator: Communicator, side_channels: list[Any]) -> None:
        self._communicator = communicator
        try:
            super().__init__(base_port=communicator.port, side_channels=side_channels)
        finally:
            atexit.unregister(self._close)

    def _get_communicator(self, *_: Any) -> Communicator:
        return self._communicator

    def _update_state(self, output: Any) -> None:
        for name in self._env_specs:
            infos = output.agentInfos[name].value
            self._env_state[name] = [i for i in infos if not i.done], [i for i in infos if i.done]
        self._side_channel_manager.process_side_channel_message(output.side_channel)
