"""Time the product under load: commands side by side, a crowd, large tables, and many domains.

Usage: python tools/time_load.py [commands] [crowd] [tables] [domains]
Each measurement has an empty cache. Peak memory is read as Linux reports it.
"""

import asyncio
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from viewers import Viewer, server

CROWD = 60
SWEEP = "data=digits&methods=bilevel&alphas=0.02,0.05,0.2,0.5&gammas=0.02,0.05,0.2,0.5,2,5,20"  # 140 runs
rng = np.random.default_rng(0)


def python(folder: Path, *words: str) -> tuple[float, float, str]:
    """Run Python with its cache in the folder. Returns its seconds, its peak in GB, and what it printed."""
    folder.mkdir(exist_ok=True)
    environment = os.environ | {"MLIR_CACHE": str(folder / "cache"), "MLIR_GALLERY": "0"}
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *words], env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        printed = process.stdout.read() if process.stdout else ""
        usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - start, usage.ru_maxrss / 1e6, printed


def sweep(folder: Path, data: str | Path, options: str = "") -> tuple[float, float, str]:
    return python(folder, "-m", "mlir_core", "sweep", f"--data={data}", f"--out={folder}/r.csv", *options.split())


def commands(scratch: Path) -> None:
    def one(name: str) -> float:
        return sweep(scratch / name, "digits", "--target=rot60 --seeds=3")[0]

    in_a_row = sum(map(one, "abcd"))
    start = time.perf_counter()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(one, "efgh"))
    print(f"Four sweeps: {in_a_row:.0f} s in a row, {time.perf_counter() - start:.0f} s at once")


async def _crowd(port: int) -> None:
    lecturer, *viewers = [await Viewer().join(port) for _ in range(CROWD + 1)]
    await lecturer.view("sweep", SWEEP)
    await asyncio.sleep(15)
    end = time.monotonic() + 270
    waits: list[list[float]] = [[] for _ in viewers]
    places = set()

    async def ask(number: int) -> None:
        own = random.Random(number)
        while time.monotonic() < end:
            async for seconds in viewers[number].follow("", f"shift={own.uniform(0.1, 2.9):.4f}"):
                places.update(re.findall(r"number (\d+)", "".join(b.text for b in viewers[number].shown("progress"))))
                waited = seconds
            waits[number].append(waited)

    async def watch() -> str:
        await asyncio.sleep(10)
        await lecturer.view("sweep", SWEEP, press=lecturer.start_button())
        await asyncio.sleep(end - time.monotonic())
        await lecturer.view("sweep", SWEEP)
        return re.findall(r"[\d of]+ runs", lecturer.says())[0].strip()

    done, *_ = await asyncio.gather(watch(), *map(ask, range(CROWD)))
    every = np.concatenate(waits)
    print(f"Beside {CROWD} viewers for 270 s, the sweep has {done}")
    print(
        f"  each viewer was served {min(map(len, waits))} times or more; waits: median {np.median(every):.0f} s, ",
        end="",
    )
    print(f"longest {every.max():.0f} s; places shown: up to {max(map(int, places))}")


def crowd(scratch: Path) -> None:
    with server(classroom=True) as port:
        asyncio.run(_crowd(port))


def _saved(file: Path, cells: np.ndarray, domains: int = 4, classes: int = 2) -> Path:
    rows = len(cells)
    frame = pd.DataFrame(cells).add_prefix("c")
    frame.assign(site=np.arange(rows) % domains, label=rng.integers(classes, size=rows)).to_csv(file, index=False)
    return file


def _words(rows: int, columns: int, categories: int) -> np.ndarray:
    return np.char.add("category", rng.integers(categories, size=(rows, columns)).astype(str))


def tables(scratch: Path) -> None:
    quick = "--target=0 --method=erm --seeds=1"
    seconds, peak, _ = sweep(scratch, _saved(scratch / "text.csv", _words(40_000, 25, 150)), quick)
    print(f"40,000 rows × 25 columns of 150 categories, one run: {seconds:.0f} s, {peak:.2f} GB")

    (huge := scratch / "huge.csv").write_text("site,label" + ",x" * 998 + "\n", encoding="utf-8")
    with huge.open("a", encoding="utf-8") as stream:
        stream.writelines(["1" + ",0" * 999 + "\n"] * 210_000)
    too_long = _saved(scratch / "long.csv", _words(60_000, 25, 150))
    for file in (too_long, _saved(scratch / "broad.csv", _words(2000, 600, 190)), huge):
        seconds, _, printed = sweep(scratch, file, quick)
        print(f"Refused in {seconds:.1f} s: {printed.strip()}")

    large = _saved(scratch / "large.csv", rng.normal(size=(100_000, 50)).round(4))
    first, again = (sweep(scratch, large, quick)[0] for _ in range(2))
    print(f"100,000 rows × 50 columns: the first sweep {first:.1f} s, the same again {again:.1f} s")

    wide = _saved(scratch / "wide.csv", rng.normal(size=(500, 10_000)).round(4))
    timed = "import time, pandas, mlir_core; start = time.time(); {}({!r}); print(time.time() - start)"
    for reader in ("pandas.read_csv", "mlir_core.load"):
        tries = [python(scratch / f"wide{k}", "-c", timed.format(reader, str(wide)))[2] for k in range(3)]
        print(f"500 rows × 10,000 columns by {reader}: {np.median([float(own.split()[-1]) for own in tries]):.1f} s")


def domains(scratch: Path) -> None:
    for count, classes, methods in [(20, 10, "erm,invariance,bilevel"), (50, 25, "invariance"), (100, 40, "bilevel")]:
        file = _saved(scratch / "many.csv", rng.normal(size=(200 * count, 20)).round(3), count, classes)
        seconds, peak, printed = sweep(scratch, file, f"--target=0 --seeds=1 --method={methods}")
        stated = re.findall(r"about [\d.]+ \w+", printed)[0]
        print(f"{count} domains × {classes} classes, {methods}: stated {stated}, took {seconds:.0f} s, {peak:.1f} GB")


if __name__ == "__main__":
    for part in (commands, crowd, tables, domains):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as folder:
                part(Path(folder))
