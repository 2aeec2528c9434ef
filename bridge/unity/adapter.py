"""Makes mlagents-envs 0.28.0 run on a current protobuf. Import ML-Agents' names from here.

Its generated message modules no longer load. Each still holds its serialized descriptor, from which
protobuf's own builder makes the same classes.
"""

# ruff: noqa: E402
import ast
import os
import sys
from importlib.resources import files
from types import ModuleType

from google.protobuf import descriptor_pb2, descriptor_pool
from google.protobuf.internal import builder

PACKAGE = "mlagents_envs.communicator_objects"


def _rebuild(stem: str) -> None:
    name = f"{PACKAGE}.{stem}_pb2"
    if name in sys.modules:
        return
    serialized = next(
        ast.literal_eval(node.value.args[0]).encode("latin1")
        for node in ast.walk(ast.parse((files(PACKAGE) / f"{stem}_pb2.py").read_bytes()))
        if isinstance(node, ast.keyword) and node.arg == "serialized_pb" and isinstance(node.value, ast.Call)
    )
    for dependency in descriptor_pb2.FileDescriptorProto.FromString(serialized).dependency:
        _rebuild(dependency.rpartition("/")[2].removesuffix(".proto"))
    descriptor = descriptor_pool.Default().AddSerializedFile(serialized)
    module = sys.modules[name] = ModuleType(name)
    vars(module)["DESCRIPTOR"] = descriptor
    builder.BuildMessageAndEnumDescriptors(descriptor, vars(module))
    builder.BuildTopDescriptorsAndMessages(descriptor, name, vars(module))


for _file in files(PACKAGE).iterdir():
    if _file.name.endswith("_pb2.py"):
        _rebuild(_file.name.removesuffix("_pb2.py"))
# gRPC would print its own account of each error that we explain.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")

import grpc
from mlagents_envs.base_env import ActionTuple
from mlagents_envs.communicator_objects import unity_to_external_pb2_grpc as service
from mlagents_envs.communicator_objects.command_pb2 import QUIT, RESET
from mlagents_envs.communicator_objects.unity_message_pb2 import UnityMessageProto as Message
from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.exception import UnityException
from mlagents_envs.side_channel.raw_bytes_channel import RawBytesChannel

__all__ = [
    "QUIT",
    "RESET",
    "ActionTuple",
    "Message",
    "RawBytesChannel",
    "UnityEnvironment",
    "UnityException",
    "grpc",
    "service",
]
