"""How a folder of images says each one's domain and class: by the folders that it lies in, or by lists."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path, PurePath

from mlir_core.data import limits
from mlir_core.data.assembly import usable_rows
from mlir_core.data.findings import Finding
from mlir_core.data.names import fold, listing
from mlir_core.errors import InputError
from mlir_core.readers import delimited, folders, images, roles

SPLITS = {"train", "training", "val", "valid", "validation", "crossval", "test", "testing", "full", "all"}
LIST_WORDS = SPLITS | {"list", "kfold", "split", "labels", "labeled", "labelled"}  # in a list's name, beside its domain
LISTED = re.compile(r"(.+\.[a-z]{3,4})[\s,;]+(\S+)", re.IGNORECASE)  # path label
POOLED = "Parts such as train, test and full were pooled, and each image counts once. Each domain is split afresh."
Placed = dict[str, tuple[str, str]]  # an image's path → its domain and class


def from_folder(root: Path, name: str, unlabelled: Sequence[str] = ()) -> images.ImageSet:
    """Read `domain/class/image`, looking inside any wrapping folder; or else lists of `path label`, one a domain."""
    files = folders.files(root)
    pictures = [file for file in files if file.suffix.lower() in images.SUFFIXES | images.UNREAD.keys()]
    if not pictures:
        kinds = listing(sorted({file.suffix.lower() or "no suffix" for file in files})) or "none"
        raise InputError(f"{name} holds no images, tables or scans that can be read. Its files are: {kinds}.")
    inner = _unwrapped(root, pictures)
    inside = [file.relative_to(inner) for file in files if file.is_relative_to(inner) and file.parent != inner]
    placed, pooled = _by_folders(sorted(inside, key=lambda path: fold(path.as_posix())))
    stray = [f"{path.as_posix()} (not in a class folder)" for path in inside if path.as_posix() not in placed]
    if not any(label for _, label in placed.values()):
        placed, pooled = _by_lists(root, files)
        if not placed:
            raise InputError(_no_layout(name, root, inner, pictures))
        inner = root
        stray = []
    domains, labels = zip(*placed.values())
    blanked = roles.blanked(labels, unlabelled) if unlabelled else labels
    kept, findings = usable_rows(blanked, domains, list(placed))
    paths, *rows = ([value for value, keep in zip(column, kept) if keep] for column in (placed, blanked, domains))
    findings += [Finding("assumption", POOLED)] if pooled else []
    return images.from_list(inner, name, paths, rows[0], rows[1], stray, findings, once=pooled)


def has_class_folders(root: Path, files: list[Path]) -> bool:
    pictures = [file for file in files if file.suffix.lower() in images.SUFFIXES]
    inner = _unwrapped(root, pictures)
    return any(len(file.parts) - len(inner.parts) >= 3 for file in pictures)


def _unwrapped(root: Path, pictures: list[Path]) -> Path:
    """The innermost folder that holds all the images which are in folders."""
    while len(inside := {file.relative_to(root).parts[0] for file in pictures if file.parent != root}) == 1:
        root /= inside.pop()
        pictures = [file for file in pictures if file.is_relative_to(root)]
    return root


def _by_folders(paths: Sequence[PurePath]) -> tuple[Placed, bool]:
    """Also whether levels such as train and test were passed over. A domain with no class folders has no labels."""
    levels = {path: list(path.parts[:-1]) for path in paths}
    pictures = [path for path in paths if path.suffix.lower() in images.SUFFIXES | images.UNREAD.keys()]
    unsplit = {path: [part for part in parts if fold(part) not in SPLITS] for path, parts in levels.items()}
    deep = [path for path in pictures if len(levels[path]) >= 2]
    pooled = all(len(unsplit[path]) >= 2 for path in deep) and any(unsplit[p][:2] != levels[p][:2] for p in deep)
    levels = unsplit if pooled else levels
    extra = _extra_levels([levels[path] for path in pictures])
    levels = {path: parts[:1] + parts[2:] if parts and parts[0] in extra else parts for path, parts in levels.items()}
    labelled = {levels[path][0] for path in pictures if len(levels[path]) >= 2}
    placed = {path: (parts[0], parts[1]) for path, parts in levels.items() if len(parts) >= 2 and parts[0] in labelled}
    loose = {path: (parts[0], "") for path in pictures if len(parts := levels[path]) == 1 and parts[0] not in labelled}
    return {path.as_posix(): place for path, place in (placed | loose).items()}, pooled


def _extra_levels(levels: list[list[str]]) -> set[str]:
    """The domains that hold one folder, such as `images`, which is no class of another domain and holds the rest."""
    below: dict[str, set[str]] = {}
    for parts in levels:
        below.setdefault(parts[0], set()).update(parts[1:2])
    classes = {name for names in below.values() if len(names) > 1 for name in names}
    flat = {parts[0] for parts in levels if len(parts) == 2}
    alike = len(set().union(*below.values())) == 1  # all have the same one folder
    single = {domain for domain, names in below.items() if len(names) == 1 and not names & classes}
    return single if alike else single - flat


def _by_lists(root: Path, files: list[Path]) -> tuple[Placed, bool]:
    """Also whether a domain has several lists. Paths may start from the list's folder, or one above or beside it."""
    placed: Placed = {}
    domains = []
    for file in [file for file in files if file.suffix.lower() == ".txt"]:
        text = delimited.decoded(file)[0]
        limits.check(file.name, max(text.count("\n"), text.count("\r")) + len(placed), "rows")
        lines = [line.strip().replace("\\", "/") for line in text.splitlines() if line.strip()]
        entries = [(match[1], match[2]) for line in lines if (match := LISTED.fullmatch(line))]
        if len(entries) <= len(lines) / 2:
            continue
        words = [word for word in re.split(r"[_ .-]", file.stem) if fold(word) not in LIST_WORDS]
        domains.append("_".join(words) or file.parent.name)
        above = [folder for folder in file.parents if folder.is_relative_to(root)]
        starts = above + [folder for parent in above for folder in sorted(parent.iterdir()) if folder.is_dir()]
        start = max(starts, key=lambda folder: sum((folder / path).is_file() for path, _ in entries[:20]))
        for path, label in entries:
            relative = (start.relative_to(root) / path).as_posix()
            if folders.is_upload(root) and not folders.lies_in(root, relative):
                raise InputError(f"{file.name} lists '{path}', which is outside the upload.")
            placed[relative] = domains[-1], label
    return placed, len(set(domains)) < len(domains)


def _no_layout(name: str, root: Path, inner: Path, pictures: list[Path]) -> str:
    top_folders = sorted({file.relative_to(inner).parts[0] for file in pictures if inner in file.parent.parents})
    missing = "class folders are" if top_folders else "domain and class folders are"
    level = f" There is one level of folders ({listing(top_folders)}); if those are classes, the domains' are missing."
    return (
        f"{name}: the {missing} missing. Its images lie like {pictures[0].relative_to(root).as_posix()}, and should "
        f"lie like domain/class/image, such as photo/dog/001.jpg.{level if top_folders else ''} Or add a table that "
        "lists each image's path, domain and label."
    )
