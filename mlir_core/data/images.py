"""Image files: finding them, opening them whatever their mode, and setting aside those that are broken."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from mlir_core import progress, store
from mlir_core.data.domains import Domains, assemble, fold, listing
from mlir_core.errors import InputError

SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
FORMATS = ["JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM"]
SPLITS = {"train", "training", "val", "valid", "validation", "crossval", "test", "testing"}
MAX_PIXELS = 120_000_000


@dataclass(frozen=True)
class Album:
    """Readable images with their labels. No network has seen them yet, so `data` has no features."""

    data: Domains
    hashes: list[str]

    @property
    def files(self) -> list[Path]:
        return image_files(self.data)


def image_files(data: Domains) -> list[Path]:
    assert data.root is not None and data.paths is not None
    return [data.root / path for path in data.paths]


def open_image(file: Path) -> Image.Image:
    """The picture as a person sees it: upright, 8-bit RGB, with white behind what is transparent."""
    with Image.open(file, formats=FORMATS) as source:
        if source.width * source.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        image = ImageOps.exif_transpose(source)
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) / 257).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def visible(path: Path) -> bool:
    """False for what operating systems leave in folders and archives."""
    return not any(
        part.startswith(".") or part.lower() in ("__macosx", "thumbs.db", "desktop.ini") for part in path.parts
    )


def lies_in(root: Path, path: str) -> bool:
    return (root / path).resolve().is_relative_to(root.resolve())


def from_folder(root: Path, name: str) -> Album:
    """Read `domain/class/image`, looking inside any wrapping folder."""
    while len(inside := [p for p in root.iterdir() if p.is_dir() and visible(Path(p.name))]) == 1:
        if not any(visible(p.relative_to(root)) and p.is_dir() for p in inside[0].glob("*/*")):
            break
        root = inside[0]
    below = (file for folder in inside for child in folder.iterdir() for file in (child, *child.rglob("*")))
    files = sorted((p.relative_to(root) for p in below if p.is_file()), key=lambda p: fold(p.as_posix()))
    files = [file for file in files if visible(file)]
    placed = [file for file in files if len(file.parts) >= 3]
    if not placed:
        raise InputError(f"{name} holds no files laid out as domain/class/image, such as photo/dog/001.jpg.")
    stray = [f"{file.as_posix()} (not in a class folder)" for file in files if len(file.parts) < 3]
    levels = [[part for part in file.parts[:-1] if fold(part) not in SPLITS] for file in placed]
    pooled = all(len(own) >= 2 for own in levels) and any(
        own[:2] != list(f.parts[:2]) for own, f in zip(levels, placed)
    )
    domains, labels = ([own[k] if pooled else file.parts[k] for own, file in zip(levels, placed)] for k in (0, 1))
    notes = ["Folders such as train and test were pooled: each domain is split afresh by the seed."] * pooled
    return from_list(root, name, [file.as_posix() for file in placed], labels, domains, stray, notes)


def from_list(
    root: Path,
    name: str,
    paths: list[str],
    labels: Sequence[str],
    domains: Sequence[str],
    skipped: Sequence[str] = (),
    notes: Sequence[str] = (),
) -> Album:
    """Check every listed image. Each is decoded once: the cache remembers the contents that were readable."""
    assemble(name, np.empty((len(paths), 0)), labels, domains, content="")  # refuse what is past a limit, at once
    memo = store.digest(str(root.resolve()))
    readable = set((store.read("checked-images", memo) or store.Entry({"hashes": []})).meta["hashes"])
    with ThreadPoolExecutor() as pool, progress.bar("Checking images", len(paths), "image") as advance:
        verdicts = []
        for verdict in pool.map(lambda path: _check(root / path, readable), paths):
            verdicts.append(verdict)
            advance(1)
    kept = [k for k, (_, problem) in enumerate(verdicts) if not problem]
    skipped = [*skipped, *(f"{path} ({problem})" for path, (_, problem) in zip(paths, verdicts) if problem)]
    if not kept:
        raise InputError(f"{name} has no readable image: {listing(skipped)}.")
    hashes = [verdicts[k][0] for k in kept]
    if not readable.issuperset(hashes):
        store.write("checked-images", memo, store.Entry({"hashes": hashes}))
    paths, labels, domains = ([column[k] for k in kept] for column in (paths, labels, domains))
    notes = [*notes, f"Skipped {len(skipped):,} files: {listing(skipped, 200)}."] if skipped else list(notes)
    first: dict[str, int] = {}
    twins = [(first.setdefault(content, k), k) for k, content in enumerate(hashes)]
    if leaks := [f"{paths[a]} = {paths[b]}" for a, b in twins if fold(domains[a]) != fold(domains[b])]:
        notes.append(f"Identical images in two domains, which flatters held-out accuracy: {listing(leaks)}.")
    nothing = np.empty((len(paths), 0), np.float16)
    return Album(assemble(name, nothing, labels, domains, content=hashes, notes=notes, paths=paths, root=root), hashes)


def content_hash(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:24]


def hashes_of(files: Sequence[Path]) -> list[str]:
    """The content hashes of images that must all be readable."""
    verdicts = [_check(file, set()) for file in files]
    if bad := [f"{file.name} ({problem})" for file, (_, problem) in zip(files, verdicts) if problem]:
        raise InputError(f"These images cannot be read: {listing(bad)}.")
    return [content for content, _ in verdicts]


def _check(file: Path, readable: set[str]) -> tuple[str, str]:
    """A file's content hash, and what is wrong with it, if anything."""
    if file.suffix.lower() not in SUFFIXES:
        return "", "not named as an image"
    if not file.is_file():
        return "", "not found"
    try:
        content = content_hash(file)
        if content not in readable:
            open_image(file)
    except Image.DecompressionBombError:
        return "", f"more than {MAX_PIXELS:,} pixels"
    except Image.UnidentifiedImageError:
        return "", "not an image" if file.stat().st_size else "empty"
    except (OSError, SyntaxError, ValueError):
        return "", "truncated or damaged"
    return content, ""


def thumbnail(data: Domains, row: int, size: int = 160) -> Image.Image | None:
    """A small picture of a row: its own pixels, or its file. None if it has neither on this computer."""
    if data.image_shape:
        return _drawn(data.features[row].reshape(data.image_shape)).resize((size, size), Image.Resampling.NEAREST)
    try:
        file = _file(data, row)
        return ImageOps.pad(open_image(file), (size, size), color="white") if file else None
    except (OSError, ValueError, Image.DecompressionBombError):
        return None


def _drawn(ink: np.ndarray) -> Image.Image:
    """One channel is dark on white. Two are red and green on black."""
    pixels = 1 - ink if ink.ndim == 2 else np.dstack([*ink, np.zeros_like(ink[0])])
    return Image.fromarray((255 * pixels).clip(0, 255).astype(np.uint8))


def _file(data: Domains, row: int) -> Path | None:
    if data.paths is None or data.root is None:
        return None
    if data.root.is_relative_to(store.folder()) and not lies_in(data.root, data.paths[row]):
        return None  # an upload cannot show the server's other files
    named = data.root / data.paths[row]
    if data.hashes is None or named.is_file():
        return named
    # A downloaded copy numbers its files afresh, so the image is looked for by its content.
    return next((file for file in named.parent.iterdir() if content_hash(file) == data.hashes[row]), None)
