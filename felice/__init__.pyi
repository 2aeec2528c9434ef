from .bridge.scene import Description as Description
from .bridge.scene import Outcome as Outcome
from .bridge.scene import Pose as Pose
from .bridge.scene import Scene as Scene
from .bridge.scene import SceneError as SceneError
from .bridge.scene import View as View
from .detection.detector import Detections as Detections
from .detection.detector import Detector as Detector
