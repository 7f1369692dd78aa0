"""Time the dashboard: start-up, cached views, the playground, live PACS, estimates, and a class of 30.

Usage: python tools/time_dashboard.py [start] [alone] [pacs] [estimates] [class]
It starts its own servers on loopback, with empty caches.
Start-up is timed in Chromium; the rest by viewers that speak Streamlit's protocol, so drawing is not included.
"""

import asyncio
import json
import random
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright
from viewers import ROOT, Viewer, server

from mlir_core.readers.backbones import BACKBONES
from mlir_core.teaching.lessons import LESSONS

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
ESTIMATED = [
    ("sweep", "data=moons&alphas=0.5,2&gammas=0.5,2"),
    ("sweep", "data=heart&alphas=0.5,1,2,5&gammas=0.5,1,2,5"),
    ("sweep", "data=pacs&target=cartoon&alphas=0.5,2,5&gammas=0.5,2,5"),
    ("sweep", "data=colored-mnist&alphas=0.5,2&gammas=0.5,2"),
    ("compare", "data=rotated-mnist&target=*&alpha=2"),
    ("compare", "data=pacs&backbone=dinov2-small&target=*&alpha=2"),
    ("features", "data=rotated-mnist&alpha=2&perplexity=100"),
    ("benchmark", "data=digits&methods=erm,mmd&draws=5&trials=4"),
]
EMPTY_APP = "import streamlit as st; st.plotly_chart({'data': [{'y': [1, 2], 'mode': 'markers'}]})"


async def alone(port: int) -> None:
    viewer = await Viewer().join(port)
    views = VIEWS + MORE_VIEWS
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


async def live_pacs(port: int) -> None:
    """New values of α and γ on ResNet-50's features: one target, three methods, five seeds."""
    viewer = await Viewer().join(port)
    times = []
    await viewer.view("compare", "data=pacs")
    await asyncio.sleep(25)  # for the workers to warm up
    for alpha, gamma in [(0.5, 2), (2, 0.5), (0.2, 0.7), (5, 5), (0.7, 0.2)]:
        query = f"data=pacs&alpha={alpha}&gamma={gamma}"
        curves = [(seconds, viewer.figures()) async for seconds in viewer.follow("compare", query)]
        first = next(seconds for seconds, drawn in curves if '"Invariance"' in drawn or '"Bilevel"' in drawn)
        assert "the mean of 5 seeds," in viewer.says()
        pictures = [seconds async for seconds in viewer.follow("features", query)]
        assert viewer.figures().count("nearest source") == 4 and "for now" not in viewer.figures()
        times.append([curves[0][0], first, curves[-1][0], pictures[-1]])
    for what, seconds in zip(["ERM's stored curves", "first new curves", "complete", "its t-SNE"], np.transpose(times)):
        print(
            f"New α and γ on PACS, {what}: median {np.median(seconds):.1f} s ({min(seconds):.1f} to {max(seconds):.1f})"
        )

    query = "data=pacs&backbone=resnet18&methods=bilevel&alphas=0.2,0.5,2,5&gammas=0.2,0.5,2,5"
    await viewer.view("sweep", query)
    filled: dict[int, float] = {}
    async for seconds in viewer.follow("sweep", query, viewer.start_button()):
        if viewer.figures():
            numbers = json.loads(viewer.shown("plotly_chart")[0].spec)["data"][0]["text"]
            filled.setdefault(int(np.count_nonzero(numbers)), seconds)
    print("A new 4 × 4 sweep's cells:", ", ".join(f"{cells} at {seconds:.0f} s" for cells, seconds in filled.items()))


async def estimate(port: int, page: str, query: str) -> None:
    """Press Start on a server that has trained nothing yet, and compare the time taken with the time stated."""
    viewer = await Viewer().join(port)
    await viewer.view(page, query)
    await asyncio.sleep(15)
    await viewer.view(page, query)
    stated = re.search(r"about ([\d.]+) (s|min)", viewer.says())
    assert stated, viewer.says()
    taken = [seconds async for seconds in viewer.follow(page, query, viewer.start_button())][-1]
    seconds = float(stated[1]) * (60 if stated[2] == "min" else 1)
    print(f"{page}?{query}: stated {seconds:.0f} s, took {taken:.0f} s, a ratio of {taken / seconds:.2f}")


def estimates() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rng = np.random.default_rng(0)
        for number in range(480):
            (place := Path(folder, f"domain{number % 3}", f"class{number % 2}")).mkdir(parents=True, exist_ok=True)
            noise = Image.fromarray(rng.integers(0, 256, (30, 40, 3), np.uint8))
            noise.resize((640, 480)).save(place / f"{number}.jpg")
        extractions = [("sweep", f"data={folder}&backbone={name}&alphas=1&gammas=1") for name in BACKBONES]
        for page, query in ESTIMATED + extractions:
            with server() as port:
                asyncio.run(estimate(port, page, query))


async def in_class(port: int) -> None:
    lecturer, *viewers = [await Viewer().join(port) for _ in range(VIEWERS + 1)]
    await lecturer.view("sweep", SWEEP)
    await asyncio.sleep(15)
    times = await asyncio.gather(*(viewer.play(f"shift={0.51 + k / 50:.2f}") for k, viewer in enumerate(viewers)))
    print(f"{VIEWERS} new playground settings at once: the last finishes after {max(t[-1] for t in times):.0f} s")
    await lecturer.view("sweep", SWEEP, press=lecturer.start_button())

    async def browse(viewer: Viewer, rng: random.Random) -> list[float]:
        await asyncio.sleep(rng.uniform(0, 5))
        seconds = []
        for page, query in rng.choices(VIEWS, k=12):
            seconds.append((await viewer.view(page, query))[0])
            own = viewer.says().replace("\\", "")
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
        times: dict[str, list[float]] = {"the first figure": [], "an empty app's figure": []}
        for script in [ROOT / "app.py", empty] * 5:
            tab = browser.new_page()  # with an empty cache of its own
            time.sleep(2)
            began = time.time()
            with server(script) as port:
                tab.goto(f"http://127.0.0.1:{port}", wait_until="commit")
                tab.wait_for_function("!!document.querySelector('.js-plotly-plot .point')", polling=50, timeout=60_000)
                times["an empty app's figure" if script == empty else "the first figure"] += [time.time() - began]
                tab.close()
    for what, seconds in times.items():
        print(
            f"From the command to {what}: median {np.median(seconds):.1f} s ({min(seconds):.1f} to {max(seconds):.1f})"
        )


if __name__ == "__main__":
    parts = sys.argv[1:] or ["start", "alone", "pacs", "estimates", "class"]
    if "start" in parts:
        start_up()
    if "alone" in parts:
        with server() as port:
            asyncio.run(alone(port))
    if "pacs" in parts:
        with server() as port:
            asyncio.run(live_pacs(port))
    if "estimates" in parts:
        estimates()
    if "class" in parts:
        with server(classroom=True) as port:
            asyncio.run(in_class(port))
