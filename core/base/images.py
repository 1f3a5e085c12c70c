"""Tells the images that models take from other files."""

from io import BytesIO

from handrail.core.base.errors import Refused

_MARKS = (b"\x89PNG\r\n", b"\xff\xd8\xff", b"GIF87a", b"GIF89a")
_EXTENSIONS = {"PNG": "png", "JPEG": "jpg", "GIF": "gif", "WEBP": "webp"}


def is_image(start: bytes) -> bool:
    """By its first 12 bytes, whatever its name."""
    return start.startswith(_MARKS) or (start[:4], start[8:12]) == (b"RIFF", b"WEBP")


def inspect_image(name: str, data: bytes) -> tuple[str, str]:
    """Its extension, and its size as in `800×600`. Raises Refused if it cannot be drawn."""
    from PIL import Image

    try:
        with Image.open(BytesIO(data), formats=[*_EXTENSIONS]) as picture:
            picture.load()
            return _EXTENSIONS.get(str(picture.format), "jpg"), "{}×{}".format(*picture.size)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise Refused(f"{name} is a damaged or huge image. Save it again, as PNG.") from error
