"""Making an upload fit for mail: upright, no wider than needed, with no metadata, and readable everywhere."""

import io
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from mailyard.errors import Invalid, TooLarge, Unavailable
from mailyard.sizes import MB
from mailyard.templates.images import gif

MAX_UPLOAD = 15 * MB
MAX_ANIMATION = 5 * MB
MAX_PHOTO_PIXELS = 52_000_000
"""A JPEG is decoded at a fraction of its size, so it may be larger than the rest."""
MAX_PIXELS = 16_000_000
MAX_FRAME_PIXELS = 4_000_000
MAX_ANIMATION_PIXELS = 100_000_000
MAX_FRAMES = 500
MAX_WIDTH = 1200
"""Twice a message's usual width, for dense screens."""
MAX_HEIGHT = 10_000

# By Exif orientation. Pillow's `exif_transpose` also rewrites the other tags, and fails on an odd one.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_ON_ITS_SIDE = (5, 6, 7, 8)
_DECODER = threading.Lock()  # The largest image takes 350 MB.
_PLACES = threading.Semaphore(8)  # Each upload that waits for it holds one of the web server's threads.
_TOO_MANY_PIXELS = (
    f"A JPEG can have up to {MAX_PHOTO_PIXELS // 10**6} megapixels, and another image {MAX_PIXELS // 10**6}."
)
_HEAVY_ANIMATION = f"An animation can take up to {MAX_ANIMATION // MB} MB as a GIF."


@dataclass(frozen=True, slots=True)
class Fitted:
    content: bytes
    format: str
    """`png`, `jpeg` or `gif`. WebP is converted, because Outlook for Windows does not show it."""
    width: int
    height: int


def fit(file: BinaryIO) -> Fitted:
    upload = file.read(MAX_UPLOAD + 1)
    if len(upload) > MAX_UPLOAD:
        raise TooLarge(f"The file is larger than the limit of {MAX_UPLOAD // MB} MB.", field="file")
    try:
        with _turn(), Image.open(io.BytesIO(upload), formats=("PNG", "JPEG", "GIF", "WEBP")) as image:
            if image.width * image.height > (MAX_PHOTO_PIXELS if _is_jpeg(image) else MAX_PIXELS):
                raise TooLarge(_TOO_MANY_PIXELS, field="file")
            # A phone's JPEG may hold further frames too, such as a depth map.
            if getattr(image, "is_animated", False) and not _is_jpeg(image):
                return _animation(image, upload)
            return _still(image)
    except UnidentifiedImageError:
        raise Invalid(
            "This is not a PNG, JPEG, GIF or WebP image. Many mail apps show neither SVG nor HEIC.",
            field="file",
        ) from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise TooLarge(_TOO_MANY_PIXELS, field="file") from None
    except (OSError, ValueError, SyntaxError, EOFError, IndexError, OverflowError, struct.error):
        raise Invalid("The image is damaged or cut short. Export it again.", field="file") from None


@contextmanager
def _turn() -> Iterator[None]:
    if not _PLACES.acquire(blocking=False):
        raise Unavailable("Too many images are being uploaded just now. Try again in a moment.")
    try:
        with _DECODER:
            yield
    finally:
        _PLACES.release()


def _is_jpeg(image: Image.Image) -> bool:
    return image.format in ("JPEG", "MPO")


def _still(image: Image.Image) -> Fitted:
    photo = _is_jpeg(image) or (image.format == "WEBP" and not image.has_transparency_data)
    profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P") else None
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    on_its_side = orientation in _ON_ITS_SIDE
    width, height = (MAX_HEIGHT, MAX_WIDTH) if on_its_side else (MAX_WIDTH, MAX_HEIGHT)
    image.draft(None, (1, MAX_WIDTH) if on_its_side else (MAX_WIDTH, 1))
    if image.mode == "I;16":  # Converting would clip it to white.
        image = image.point(lambda level: level / 256)
    if image.mode != "P" or image.width > width or image.height > height:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        image.thumbnail((width, height), Image.Resampling.LANCZOS)
    if orientation in _TURNS:
        image = image.transpose(_TURNS[orientation])
    image.info = {name: value for name, value in image.info.items() if name == "transparency"}
    out = io.BytesIO()
    if photo:
        image.save(out, "JPEG", quality=85, optimize=True, icc_profile=profile)
    else:
        image.save(out, "PNG", icc_profile=profile)
    return Fitted(out.getvalue(), "jpeg" if photo else "png", *image.size)


def _animation(image: Image.Image, upload: bytes) -> Fitted:
    if len(upload) > MAX_ANIMATION:
        raise TooLarge(_HEAVY_ANIMATION, field="file")
    for count, frame in enumerate(ImageSequence.Iterator(image), 1):
        pixels = frame.width * frame.height  # A GIF's frame can enlarge its canvas.
        if count > MAX_FRAMES or pixels > MAX_FRAME_PIXELS or count * pixels > MAX_ANIMATION_PIXELS:
            raise TooLarge(
                f"An animation can have up to {MAX_FRAMES} frames of {MAX_FRAME_PIXELS // 10**6} megapixels, "
                f"and {MAX_ANIMATION_PIXELS // 10**6} megapixels in all of them.",
                field="file",
            )
        frame.load()
    if image.format != "GIF":
        out = io.BytesIO()
        image.save(out, "GIF", save_all=True, disposal=2)
        upload = out.getvalue()
        if len(upload) > MAX_ANIMATION:
            raise TooLarge(_HEAVY_ANIMATION, field="file")
    return Fitted(gif.bare(upload), "gif", *image.size)
