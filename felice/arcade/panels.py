"""Draws a moment beside each agent's pixel saliency and object saliency."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from matplotlib import colormaps
from numpy.typing import NDArray
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from felice.atari.agent import AtariAgent, Moment
from felice.atari.games import PALETTE
from felice.atari.pixel_eye import LUMA
from felice.atari.saliency import ObjectSaliency, object_saliency, pixel_saliency
from felice.detection.detector import Detector, Image

ZOOM = 2
GOOD, BAD = (70, 170, 255), (255, 80, 50)


class Explanation(NamedTuple):
    agent: AtariAgent
    pixels: NDArray[np.float32]
    objects: ObjectSaliency

    @classmethod
    def of(cls, agent: AtariAgent, moment: Moment, detector: Detector | None = None) -> Self:
        return cls(agent, pixel_saliency(agent, moment), object_saliency(agent, moment, detector))


def draw_explanations(moment: Moment, explanations: Sequence[Explanation]) -> Image:
    """Return the screen, then two panels for each agent."""
    # An object that blinks is in only some of a step's frames, so the least common colour is shown.
    screens = moment.screens[-1]
    rarest = np.bincount(screens.ravel())[screens[::-1]].argmin(0, keepdims=True)
    screen = PALETTE[np.take_along_axis(screens[::-1], rarest, 0)[0]].repeat(ZOOM, 0).repeat(ZOOM, 1)
    faint = np.repeat(0.3 * (screen @ LUMA)[..., None], 3, axis=2)
    panels = [_titled(screen, f"Step {moment.step}", f"score {moment.score:,.0f}")]
    for agent, pixels, objects in explanations:
        title = f"{agent.config.agent_name}: {agent.actions[objects.action]}"
        largest = np.abs(objects.weights).max(initial=0)
        panels += [
            _titled(
                _pixel_map(faint, agent.eye.on_screen(np.abs(pixels), agent.eye.glances(moment.screens))),
                title,
                f"pixel saliency; value {objects.value:.3g}",
            ),
            _titled(_object_map(faint, objects), title, f"objects: blue good, red bad, up to {largest:.2g}"),
        ]
    return np.hstack(panels)


def _pixel_map(faint: NDArray[np.float64], size: NDArray[np.float32]) -> Image:
    """Show each pixel's largest gradient over the channels, as Simonyan et al. do."""
    heat = Pillow.fromarray(size / (size.max() or 1)).resize(faint.shape[1::-1], Pillow.Resampling.BILINEAR)
    return np.asarray(np.maximum(faint, 255 * colormaps["inferno"](np.asarray(heat))[..., :3]), np.uint8)


def _object_map(faint: NDArray[np.float64], saliency: ObjectSaliency) -> Image:
    picture = faint.copy()
    sizes = np.abs(saliency.weights)
    for index in np.argsort(sizes):
        x, y, width, height = ZOOM * saliency.objects.boxes[index]
        box = picture[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0)]
        # The root keeps small weights visible beside a ghost's.
        box += np.sqrt(sizes[index] / (sizes.max() or 1)) * (
            (GOOD if saliency.weights[index] > 0 else BAD) - box
        )
    return picture.astype(np.uint8)


def _titled(picture: Image, title: str, note: str) -> Image:
    panel = Pillow.fromarray(np.pad(picture, ((48, 4), (4, 4), (0, 0)), constant_values=24))
    pen = ImageDraw.Draw(panel)
    pen.text((6, 4), title, "white", ImageFont.load_default(17))
    pen.text((6, 26), note, "silver", ImageFont.load_default(14))
    return np.asarray(panel)
