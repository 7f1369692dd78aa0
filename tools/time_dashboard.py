"""Time the dashboard on this computer: start-up, cached views, the playground, and a class of 30.

Usage: python tools/time_dashboard.py. It starts its own server on loopback, with an empty cache.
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
from typing import Any

import numpy as np
import websockets
from playwright.sync_api import sync_playwright
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

VIEWERS = 30
VIEWS = [("", f"set={name}") for name in ("moons", "offset", "shortcut")] + [
    (page, f"data=pacs&target={target}")
    for page in ("compare", "sweep", "features", "geometry")
    for target in ("art_painting", "cartoon", "photo", "sketch")
]


@contextmanager
def server(*flags: str) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "mlir_core", "app", "--no-browser", "--port", str(port), *flags]
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"MLIR_CACHE": cache, "MLIR_DATA": cache}
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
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
    viewer = await Viewer().join(port)
    await asyncio.sleep(15)  # for the workers to warm up
    for label in ("first", "again"):
        seconds, sizes = np.transpose([await viewer.view(*view) for view in VIEWS])
        print(
            f"Cached views, {label}: median {np.median(seconds):.2f} s, most {max(seconds):.2f} s, "
            f"{max(sizes) / 1e6:.2f} MB"
        )
    times = np.median([await viewer.play(f"shift={shift}") for shift in (0.3, 0.6, 0.9, 1.2, 1.5)], 0)
    print("New playground setting: data {:.1f} s, first method {:.1f} s, all three {:.1f} s".format(*times))


async def in_class(port: int) -> None:
    lecturer, *viewers = [await Viewer().join(port) for _ in range(VIEWERS + 1)]
    await lecturer.view("sweep", "data=digits")
    await asyncio.sleep(15)
    times = await asyncio.gather(*(viewer.play(f"shift={0.51 + k / 50:.2f}") for k, viewer in enumerate(viewers)))
    print(f"{VIEWERS} new playground settings at once: the last finishes after {max(t[-1] for t in times):.0f} s")
    await lecturer.view("sweep", "data=digits", press=lecturer.shown("button")[0].id)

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
    await lecturer.view("sweep", "data=digits")
    assert lecturer.shown("progress"), "the sweep should still be running"
    print(
        f"{VIEWERS} viewers beside a sweep: median {np.median(seconds):.2f} s, 95th percentile "
        f"{np.quantile(seconds, 0.95):.2f} s"
    )


if __name__ == "__main__":
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        with server() as port:
            tab.goto(f"http://127.0.0.1:{port}")
            tab.wait_for_selector(".js-plotly-plot .point", timeout=60_000)
            print(f"From the command to the first figure: {time.perf_counter() - began:.1f} s")
    with server() as port:
        asyncio.run(alone(port))
    with server("--classroom") as port:
        asyncio.run(in_class(port))
