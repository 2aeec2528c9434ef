"""Films a trial: the room beside what Felice sees, over a caption."""

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from felice.bridge.scene import Scene
from felice.detection.detector import Image

HEIGHT, CAPTION_HEIGHT = 308, 32
FRAMES_PER_SECOND = 1.25


def still(scene: Scene, caption: str) -> Image:
    room, view = (_fitted(scene.see(camera)) for camera in ("overview", "eye"))
    frame = Pillow.new("RGB", (room.width + view.width, HEIGHT + CAPTION_HEIGHT), (28, 36, 48))
    frame.paste(room)
    frame.paste(view, (room.width, 0))
    pen = ImageDraw.Draw(frame)
    x, y = room.width + view.width / 2, HEIGHT / 2
    pen.circle((x, y), 7, outline="black", width=4)
    pen.circle((x, y), 6, outline="white", width=2)
    pen.text((10, HEIGHT + CAPTION_HEIGHT / 2), caption, "white", ImageFont.load_default(17), "lm")
    return np.asarray(frame)


def _fitted(image: Image) -> Pillow.Image:
    # Video codecs want even sizes.
    return Pillow.fromarray(image).resize((2 * round(image.shape[1] * HEIGHT / image.shape[0] / 2), HEIGHT))
