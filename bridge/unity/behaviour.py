"""What the Felice agent in a Unity scene looks like to ML-Agents. docs/unity.md explains it."""

from typing import Any
from uuid import UUID

import cv2
import numpy as np

from felice.bridge.calls import Image
from felice.bridge.scene import BOX, TABLE, SceneError

NAME = "Felice"
CHANNEL = UUID("6f1c3a52-8d47-4be0-9a35-fe11ce000001")
COMMANDS = ("wait", TABLE, BOX, "look", "grab", "release")
"""The one discrete branch. ML-Agents makes up an action of all zeros after a reset, so 0 does nothing."""
GAZE_RANGE = (180.0, 90.0)
"""The pan and the tilt that continuous actions of 1 stand for."""
CAMERA, HANDS = "CameraSensor", "VectorSensor_size2"
"""The sensors. HANDS holds the index of what is held and of what was just dropped, or -1."""

GO_ON, STOP = 200, 400
"""A message's status."""
CHANNEL_FIRST, CHANNEL_LAST = (1, 2, 2), (2, 2, 1)
"""An image's dimension properties: from package 3.0 on, and in 2.x. Older packages send none."""


def check_spec(spec: Any) -> None:
    """Refuse a BehaviorSpec that is not the Felice agent's."""
    sensors = {sensor.name: sensor.shape for sensor in spec.observation_specs}
    continuous, branches = spec.action_spec
    if (continuous, branches, len(sensors.get(CAMERA, ())), sensors.get(HANDS)) != (
        2,
        (len(COMMANDS),),
        3,
        (2,),
    ):
        raise SceneError(
            f"the behaviour {NAME!r} has the wrong spec: expected 2 continuous actions, branches "
            f"({len(COMMANDS)},) and the sensors {CAMERA} and {HANDS}; "
            f"found {continuous}, {branches} and {sensors}"
        )


def decode_image(observation: Any) -> Image:
    """Return a camera's ObservationProto as RGB uint8, top row first, whichever its layout."""
    channel_first = tuple(observation.dimension_properties) == CHANNEL_FIRST
    shape = tuple(observation.shape)
    height, width, channels = (*shape[1:], shape[0]) if channel_first else shape
    if channels != 3:
        raise SceneError(f"the camera has {channels} channels, not 3; turn off Grayscale and stacking")
    if png := observation.compressed_data:
        image = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)
        if image is not None and image.shape == (height, width, 3):
            return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2RGB, dst=image))
    elif len(values := observation.float_data.data) == height * width * 3:
        levels = np.rint(np.fromiter(values, np.float32, len(values)).reshape(shape).clip(0, 1) * 255)
        return np.ascontiguousarray(levels.transpose(1, 2, 0) if channel_first else levels, np.uint8)
    raise SceneError(f"the camera's picture is damaged, or does not have its declared shape {shape}")
