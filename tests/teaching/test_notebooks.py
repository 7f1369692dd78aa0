"""Each notebook runs alone on an empty cache: first as a student finds it, and then with its folded solutions.

A notebook's metadata lists `claims`: what its prose says of its output, as expressions that must hold.
"""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("file", NOTEBOOKS, ids=lambda file: file.stem)
def test_it_runs_its_solutions_pass_and_its_prose_holds(file, gallery, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    notebook, cells, solutions = nbformat.read(file, 4), [], 0
    assert any("image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))
    for cell in notebook.cells:
        if solution := re.fullmatch(r"<details>.*```python\n(.*)```.*", cell.source, re.DOTALL):
            cells += [nbformat.v4.new_code_cell(solution[1]), nbformat.v4.new_code_cell(cells[-1].source)]
            solutions += 1
        else:
            cells.append(cell)
    notebook.cells = cells + [nbformat.v4.new_code_cell(f"assert {claim}") for claim in notebook.metadata["claims"]]
    NotebookClient(notebook, timeout=600).execute()
    printed = "".join(output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", []))
    assert printed.count("✓") == printed.count("Not answered yet") == solutions and "✗" not in printed
    assert bool(solutions) != ("homework" in file.stem)
