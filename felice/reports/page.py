"""Builds a report: one HTML file that opens offline, in which all text stays text."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader
from matplotlib.figure import Figure
from PIL import Image as Pillow

from felice.configs.loader import read_settings
from felice.detection.detector import Image
from felice.storage import write_text


@dataclass(frozen=True)
class Section:
    """A heading, then whichever parts are given. `picture` is a data URI; a table's first row heads it."""

    heading: str
    text: str = ""
    picture: str = ""
    table: Sequence[Sequence[object]] = ()


def embed_file(path: Path) -> str:
    """Return a PNG, GIF or WebP file as a data URI."""
    return _data_uri(path.suffix[1:], path.read_bytes())


def embed_picture(image: Image) -> str:
    stream = io.BytesIO()
    Pillow.fromarray(image).save(stream, "webp", lossless=True, method=1, quality=0)
    return _data_uri("webp", stream.getvalue())


def embed_figure(figure: Figure) -> str:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=110)
    return _data_uri("png", stream.getvalue())


def settings_section(config_file: Path) -> Section:
    return Section("Settings", table=[("Setting", "Value"), *read_settings(config_file).items()])


def write_page(path: Path, title: str, facts: Mapping[str, object], sections: Sequence[Section]) -> None:
    """Write a page with the headline `facts` at its top."""
    write_template(path, "page.html", title=title, facts=facts, sections=sections)


def write_template(path: Path, name: str, **content: object) -> None:
    templates = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    write_text(path, templates.get_template(name).render(content))


def _data_uri(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
