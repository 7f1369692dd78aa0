"""The playground, the lessons and the course as a static web site, which needs no server and nothing from elsewhere."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path

from mlir_core import release, user_files
from mlir_core.errors import InputError
from mlir_core.plots import player
from mlir_core.site import course, downloads, explorers
from mlir_core.site.pages import Site

CHECKSUMS = "assets/mlir-dg-files.json"  # of the site's files, by which a later build knows them


def build(folder: Path, url: str = "", overwrite: bool = False) -> None:
    """`url` is where the site will be. With it, each notebook starts by installing the package from there."""
    url = downloads.checked(url)
    _claim(folder)
    with tempfile.TemporaryDirectory() as scratch:
        site = Site(Path(scratch))
        for file in release.files():
            if file.parent == Path("mlir_core/site/assets"):
                site.write(f"assets/{file.name}", release.location(file).read_bytes())
        site.write(".nojekyll", "")  # GitHub Pages then serves the files as they are
        site.write("assets/player.js", player.SCRIPT)
        site.write("assets/player.css", player.STYLE)
        downloads.write(site, url)
        course.write(site)
        explorers.write(site)
        publish(site.folder, folder, overwrite)


def _claim(folder: Path) -> None:
    """Refuse to write among someone's files. An earlier site is written over, and a hidden file such as .git stays."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. The site needs a folder.")
    visible = [file for file in folder.glob("*") if not file.name.startswith(".")]
    if visible and not (folder / "assets" / "mlir-dg.js").exists():
        raise InputError(f"{folder} holds other files. Choose a new or empty folder, or one with an earlier site.")


def publish(built: Path, folder: Path, overwrite: bool) -> None:
    """Copy the site's files. If the user has edited one of an earlier site's, nothing is changed."""
    names = [file.relative_to(built).as_posix() for file in built.rglob("*") if file.is_file()]
    checksums = {name: user_files.checksum((built / name).read_bytes()) for name in names}
    listed = folder / CHECKSUMS
    earlier = json.loads(listed.read_bytes()) if listed.is_file() else None

    def is_ours(file: Path) -> bool:
        name = file.relative_to(folder).as_posix()
        if earlier is None or name == CHECKSUMS:  # an earlier site may have no list
            return True
        return user_files.checksum(file.read_bytes()) in (earlier.get(name), checksums[name])

    for name in names:
        user_files.check(folder / name, is_ours, overwrite)
    for name in names:
        user_files.write(folder / name, (built / name).read_bytes(), is_ours, overwrite)
    user_files.write(listed, json.dumps(checksums).encode(), is_ours)
