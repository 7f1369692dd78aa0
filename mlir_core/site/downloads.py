"""What the site offers to take away: the package as a wheel, and the students' notebooks."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path
from urllib.parse import quote, urlsplit

import nbformat
from hatchling.builders.wheel import WheelBuilder

from mlir_core import release
from mlir_core.errors import InputError
from mlir_core.site import text
from mlir_core.site.course import title
from mlir_core.site.pages import Site
from mlir_core.teaching import course

PAGE = """
## The package

[{wheel}]({wheel}) needs Python 3.11 or later. It trains at any setting, and on your own data. PyTorch comes with it,
which takes several gigabytes.

```
pip install "./{wheel}[course]"
mlir-dg app
```

## The notebooks

{how} [All of them, as a zip](notebooks.zip).
"""
HOSTED = "Upload one to Colab, or to any hosted Jupyter: its first cell installs the package."
AT_HOME = "Install the package first, and then open them with `jupyter lab`."


def checked(url: str) -> str:
    """The site's address, with no slash at its end, and nothing that a shell would read as more than text."""
    if not url:
        return ""
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.netloc or parts.query or parts.fragment:
        raise InputError("--url must be the address of the site's folder, such as https://example.org/course.")
    return quote(parts.geturl().removesuffix("/index.html").rstrip("/"), safe=":/%")


def write(site: Site, url: str) -> None:
    wheel = _wheel(site.folder)
    for name in course.names():
        notebook = course.rendered(name)
        if url:
            notebook.cells.insert(
                0, nbformat.v4.new_code_cell(f"%pip install -q {url}/{wheel} ipywidgets", id="install")
            )
        course.write(notebook, site.folder / "notebooks" / f"{name}.ipynb")
    shutil.make_archive(str(site.folder / "notebooks"), "zip", site.folder, "notebooks")
    links = [f'<p><a download href="notebooks/{name}.ipynb">{title(name)}</a></p>' for name in course.names()]
    page = PAGE.format(wheel=wheel, how=HOSTED if url else AT_HOME)
    site.page("downloads", "Downloads", text.markdown(page) + "".join(links))


def _wheel(folder: Path) -> str:
    """Build it from the release's files alone, and return its name. The course's source has the solutions."""
    with tempfile.TemporaryDirectory() as scratch:
        for file in release.files():
            if not (file.parts[0] == "course" and file.suffix == ".md"):
                (scratch / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(release.location(file), scratch / file)
        (built,) = WheelBuilder(scratch).build(directory=scratch, versions=["standard"])
        return Path(shutil.copy(built, folder)).name
