"""Open the images that posts name: inside the permitted folders, or fetched when that is asked."""

import hashlib
import io
import json
import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from stancekit.core.errors import InputError, optional
from stancekit.core.labels import MISSING
from stancekit.core.post import Image
from stancekit.io import fetching
from stancekit.io.options import ReadOptions

MOST_IN_A_POST, MOST_BYTES, MOST_PIXELS = 4, 20_000_000, 60_000_000
#: A larger image is shrunk before any model or server gets it.
_LONGEST_SIDE = 1_024
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP")
_FETCHES_AT_A_TIME, _MOST_REMEMBERED = 8, 100_000
_URL = re.compile(r"https?://", re.IGNORECASE)
_SEPARATOR = re.compile(
    r"[|;\n]|[,\s]+(?=https?://)|(?:(?<=\.(?:png|jpg|gif|bmp))|(?<=\.(?:jpeg|webp))),",
    re.IGNORECASE,
)
_NOTHING = {*MISSING, "none"}


def named_in(cell: str | None) -> tuple[Image, ...]:
    """A cell holds one path or URL, several with | or ; between them, or a list."""
    if not cell:
        return ()
    names = _SEPARATOR.split(cell)
    if (cell := cell.strip()).startswith("[") and cell.endswith("]"):
        # As pandas writes a list.
        names = re.findall(r"'([^']*)'", cell)
        with suppress(ValueError, RecursionError):
            names = [str(name) for name in json.loads(cell)]
    return tuple(
        Image(n) for n in dict.fromkeys(map(str.strip, names)) if n.lower() not in _NOTHING
    )


def for_a_model(image: Image) -> bytes:
    """Upright, in RGB and of a bounded size, and without the metadata that may tell a place."""
    return _prepared(image.path, image.digest)


@lru_cache(256)
def _prepared(path: Path, digest: str) -> bytes:
    pillow, operations = (optional(f"PIL.{n}", "vision", "An image") for n in ("Image", "ImageOps"))
    with pillow.open(path, formats=_FORMATS) as opened:
        if opened.width * opened.height > MOST_PIXELS:
            raise ValueError("too many pixels")
        opened.draft(None, (_LONGEST_SIDE, _LONGEST_SIDE))
        upright = operations.exif_transpose(opened)
    # Pillow would clip 16 bits to 8, and leave a white page.
    upright = upright.point(lambda value: value / 257) if upright.mode.startswith("I") else upright
    (upright := upright.convert("RGBA")).thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    # Dark words on a clear ground would vanish on black.
    flat = pillow.alpha_composite(pillow.new("RGBA", upright.size, "white"), upright)
    flat.convert("RGB").save(file := io.BytesIO(), "JPEG", quality=92)
    return file.getvalue()


class Images:
    """Each image is opened once. `problems` gives the reason for each one that is of no use."""

    def __init__(self, options: ReadOptions, to_be_seen: bool) -> None:
        """Images that no model will see are still told apart by their bytes, with no pillow."""
        self._fetches, self._to_be_seen = options.fetch_images, to_be_seen
        self._roots = [Path(options.image_root).resolve()] if options.image_root else []
        if self._roots and not self._roots[0].is_dir():
            raise InputError(f"--image-root was given {options.image_root}, which is no folder.")
        self._opened: dict[tuple[Path, str], Image | None] = {}
        self.problems: dict[str, str] = {}

    def _path(self, folder: Path, name: str) -> Path | str:
        """Or the reason why there is none. Links are followed before the folder is checked."""
        if _URL.match(name):
            return (
                fetching.fetch(name, MOST_BYTES)
                if self._fetches
                else "a URL, which needs --fetch-images"
            )
        roots = [folder, *self._roots]
        paths = [(root / name.replace("\\", "/")).resolve() for root in roots]
        if not (inside := [p for p in paths if any(map(p.is_relative_to, roots))]):
            return "outside its file's folder and --image-root"
        return next((path for path in inside if path.is_file()), "missing")

    def _open(self, place: tuple[Path, str]) -> Image | None:
        name, path = place[1], None
        try:
            if isinstance(found := self._path(*place), str):
                self.problems[name] = found
            elif (path := found).stat().st_size > MOST_BYTES:
                self.problems[name] = f"larger than {MOST_BYTES // 10**6} MB"
            else:
                image = Image(name, path, hashlib.sha256(path.read_bytes()).hexdigest())
                return image if not self._to_be_seen or for_a_model(image) else None
        except Exception:  # Pillow's decoders raise errors of many kinds.
            self.problems[name] = "broken, or no JPEG, PNG, GIF, WebP or BMP of up to 60 megapixels"
            if path and _URL.match(name):
                # It may be a page that says "try later".
                path.unlink(missing_ok=True)
        return None

    def opened(self, posts: Iterable[tuple[Path, Sequence[Image]]]) -> list[tuple[Image, ...]]:
        """The usable images of each post, which comes with the folder of its file."""
        keys = []
        for folder, images in posts:
            keys.append([(folder, image.source) for image in images[:MOST_IN_A_POST]])
            for image in images[MOST_IN_A_POST:]:
                self.problems[image.source] = f"past a post's first {MOST_IN_A_POST}"
        if len(self._opened) > _MOST_REMEMBERED:
            self._opened.clear()
        if new := list({key for own in keys for key in own} - self._opened.keys()):
            if self._to_be_seen:
                optional("PIL", "vision", "An image")
            with ThreadPoolExecutor(_FETCHES_AT_A_TIME) as pool:
                self._opened |= zip(new, pool.map(self._open, new), strict=True)
        return [tuple(filter(None, map(self._opened.get, own))) for own in keys]
