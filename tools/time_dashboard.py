"""Time the dashboard on this computer: start-up, cached views, the playground, and a class of 30.

Usage: python tools/time_dashboard.py [start] [alone] [class]. It starts its own servers on loopback, with empty caches.
Start-up is timed in Chromium; the rest by viewers that speak Streamlit's protocol, so drawing is not included.
"""

import asyncio
import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import websockets
from playwright.sync_api import sync_playwright
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from mlir_core.teaching.lessons import LESSONS

ROOT = Path(__file__).parents[1]
VIEWERS = 30
VIEWS = [("", f"set={name}") for name in ("moons", "offset", "shortcut")] + [
    (page, f"data=pacs&target={target}")
    for page in ("compare", "sweep", "features", "geometry")
    for target in ("art_painting", "cartoon", "photo", "sketch")
]
MORE_VIEWS = [
    *[(page, "data=moons") for page in ("compare", "sweep", "features", "geometry", "benchmark", "data", "glossary")],
    *[(page, "data=pacs&target=*") for page in ("compare", "sweep")],
    *[("benchmark", f"data=pacs&{query}") for query in ("all=0", "all=1", "all=1&rule=oracle", "all=1&table=sets")],
    ("benchmark", "table=sets"),
    *[("brain", f"study={name}") for name in ("brains", "abide")],
    *[("", f"lesson={slug}&guess=0") for slug in LESSONS],
    *[("", f"view=step&stage={stage}") for stage in range(1, 6)],
]
SWEEP = "data=digits&gammas=0.02,0.05,0.2,0.5,2,5,20"  # not in the gallery
EMPTY_APP = "import streamlit as st; st.plotly_chart({'data': [{'y': [1, 2], 'mode': 'markers'}]})"
LAST_IMAGE_PAINTED = """new Promise(done => new PerformanceObserver(list => done(
    list.getEntries().filter(paint => paint.url).map(paint => performance.timeOrigin + paint.startTime).pop()
)).observe({type: "largest-contentful-paint", buffered: true}))"""


@contextmanager
def server(script: Path = ROOT / "app.py", classroom: bool = False) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    plain = ["streamlit", "run", str(script), "--server.headless=true", f"--server.port={port}"]
    shared = ["mlir_core", "app", "--classroom", "--no-browser", f"--port={port}"]
    command = [sys.executable, "-m", *(shared if classroom else plain)]
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"MLIR_CACHE": cache, "MLIR_DATA": cache}
        with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.DEVNULL) as process:
            try:
                for _ in range(3000):
                    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                        break
                    time.sleep(0.02)
                yield port
            finally:
                process.terminate()


class Viewer:
    async def join(self, port: int) -> "Viewer":
        self.socket = await websockets.connect(
            f"ws://127.0.0.1:{port}/_stcore/stream", max_size=None, proxy=None, ping_interval=None
        )
        return self

    async def view(self, page: str, query: str, press: str = "", fragment: str = "") -> tuple[float, int]:
        """Ask for a view as a browser would, and return the seconds and the bytes until it is complete."""
        request, start, size = BackMsg(), time.perf_counter(), 0
        request.rerun_script.page_name, request.rerun_script.query_string = page, query
        request.rerun_script.fragment_id = fragment
        if press:
            request.rerun_script.widget_states.widgets.add(id=press, trigger_value=True)
        await self.socket.send(request.SerializeToString())
        self.elements: list[Any] = []
        async for blob in self.socket:
            message, size = ForwardMsg.FromString(blob), size + len(blob)  # type: ignore[arg-type]
            kind = message.WhichOneof("type")
            if kind == "delta":
                self.elements.append(message.delta.new_element)
            elif kind == "auto_rerun":
                self.poll = message.auto_rerun.interval, message.auto_rerun.fragment_id
            elif kind == "script_finished" and message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                break
        assert not self.shown("exception"), self.shown("exception")
        return time.perf_counter() - start, size

    def shown(self, kind: str) -> list[Any]:
        return [getattr(element, kind) for element in self.elements if element.WhichOneof("type") == kind]

    async def play(self, query: str) -> list[float]:
        """Seconds until a new playground setting shows its data, its first trained method, and all three."""
        start = time.perf_counter()
        times = [(await self.view("", query))[0]]
        while self.shown("progress") and time.perf_counter() - start < 300:
            await asyncio.sleep(self.poll[0])
            await self.view("", query, fragment=self.poll[1])
            if len(times) == 1 and any("ends at" in chart.spec for chart in self.shown("plotly_chart")):
                times.append(time.perf_counter() - start)
        assert any(chart.spec.count("ends at") == 3 for chart in self.shown("plotly_chart"))
        return [*times, time.perf_counter() - start]


async def alone(port: int) -> None:
    viewer, views = await Viewer().join(port), VIEWS + MORE_VIEWS
    await viewer.view("", "set=proportions")  # the very first page belongs to start-up
    await asyncio.sleep(15)  # for the workers to warm up
    for label in ("first", "again"):
        seconds, sizes = np.transpose([await viewer.view(*view) for view in views])
        print(
            f"{len(views)} cached views, {label}: median {np.median(seconds):.2f} s, at most {max(sizes) / 1e6:.2f} MB"
        )
        print("  slowest:", ", ".join(f"{'?'.join(views[k])} {seconds[k]:.2f} s" for k in np.argsort(-seconds)[:4]))
    times = np.median([await viewer.play(f"shift={shift}") for shift in (0.3, 0.6, 0.9, 1.2, 1.5)], 0)
    print("New playground setting: data {:.1f} s, first method {:.1f} s, all three {:.1f} s".format(*times))


async def in_class(port: int) -> None:
    lecturer, *viewers = [await Viewer().join(port) for _ in range(VIEWERS + 1)]
    await lecturer.view("sweep", SWEEP)
    await asyncio.sleep(15)
    times = await asyncio.gather(*(viewer.play(f"shift={0.51 + k / 50:.2f}") for k, viewer in enumerate(viewers)))
    print(f"{VIEWERS} new playground settings at once: the last finishes after {max(t[-1] for t in times):.0f} s")
    await lecturer.view("sweep", SWEEP, press=lecturer.shown("button")[0].id)

    async def browse(viewer: Viewer, rng: random.Random) -> list[float]:
        await asyncio.sleep(rng.uniform(0, 5))
        seconds = []
        for page, query in rng.choices(VIEWS, k=12):
            seconds.append((await viewer.view(page, query))[0])
            own = "".join(text.body for text in viewer.shown("markdown")).replace("\\", "")
            assert viewer.shown("plotly_chart") and (not page or f"held out: {query.rpartition('=')[2]}" in own)
            await asyncio.sleep(max(0, 5 - seconds[-1]))
        return seconds

    seconds = np.ravel(await asyncio.gather(*(browse(viewer, random.Random(k)) for k, viewer in enumerate(viewers))))
    await lecturer.view("sweep", SWEEP)
    assert lecturer.shown("progress"), "the sweep should still be running"
    print(
        f"{VIEWERS} viewers beside a sweep: median {np.median(seconds):.2f} s, 95th percentile "
        f"{np.quantile(seconds, 0.95):.2f} s"
    )


def start_up() -> None:
    """Five starts of the app, each beside one of an app that only plots two points."""
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        (empty := Path(folder, "empty.py")).write_text(EMPTY_APP, encoding="utf-8")
        times: dict[str, list[float]] = {"the still": [], "the interactive figure": [], "an empty app's figure": []}
        for script in [ROOT / "app.py", empty] * 5:
            tab = browser.new_page()  # with an empty cache of its own
            time.sleep(2)
            began = time.time()
            with server(script) as port:
                tab.goto(f"http://127.0.0.1:{port}", wait_until="commit")
                tab.wait_for_function("!!document.querySelector('.js-plotly-plot .point')", polling=50, timeout=60_000)
                times["an empty app's figure" if script == empty else "the interactive figure"] += [time.time() - began]
                times["the still"] += [] if script == empty else [tab.evaluate(LAST_IMAGE_PAINTED) / 1000 - began]
                tab.close()
    for what, seconds in times.items():
        print(
            f"From the command to {what}: median {np.median(seconds):.1f} s ({min(seconds):.1f} to {max(seconds):.1f})"
        )


if __name__ == "__main__":
    parts = sys.argv[1:] or ["start", "alone", "class"]
    if "start" in parts:
        start_up()
    if "alone" in parts:
        with server() as port:
            asyncio.run(alone(port))
    if "class" in parts:
        with server(classroom=True) as port:
            asyncio.run(in_class(port))
