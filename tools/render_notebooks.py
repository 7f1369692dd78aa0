"""Run the notebooks on an empty cache and save them with their figures as PNG, which a git host can show.

Usage: python tools/render_notebooks.py [NOTEBOOK ...]
"""

import base64
import os
import shutil
import sys
import tempfile
from pathlib import Path

import nbformat
import plotly.io
from nbclient import NotebookClient
from playwright.sync_api import sync_playwright

PLOTLY = "application/vnd.plotly.v1+json"


def render(file: Path) -> None:
    notebook = nbformat.read(file, 4)
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(MLIR_CACHE=cache, MLIR_DATA=cache, PLOTLY_RENDERER="plotly_mimetype")
        NotebookClient(notebook, record_timing=False, store_widget_state=False).execute()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
            widget = "application/vnd.jupyter.widget-view+json"
            cell.outputs = [o for o in cell.outputs if o.get("name") != "stderr" and widget not in o.get("data", {})]
            for output in (output for output in cell.outputs if PLOTLY in output.get("data", {})):
                page = browser.new_page(viewport={"width": 1000, "height": 700})
                page.set_content(plotly.io.to_html(output.data[PLOTLY], auto_play=False, validate=False))
                output.data = {"image/png": base64.b64encode(page.locator(".svg-container").screenshot()).decode()}
                page.close()
    nbformat.write(notebook, file)


if __name__ == "__main__":
    everything = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
    for notebook_file in list(map(Path, sys.argv[1:])) or everything:
        render(notebook_file)
