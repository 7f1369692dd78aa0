"""A process that is kept warm. It reads a batch of tasks a line, as JSON, and writes progress and outcomes back.

After each report of progress it reads one more line, which says whether to go on.
"""

from __future__ import annotations

import json
import os
import sys
import time
import traceback
from typing import Any

from mlir_core import loading, progress, runcache, store
from mlir_core.background.scheduler import PREPARED
from mlir_core.data import downloads
from mlir_core.data.domains import Domains
from mlir_core.errors import InputError
from mlir_core.results import Spec


class Stopped(BaseException):
    """No one wants the batch any more. Like KeyboardInterrupt, it passes through the handlers of errors."""


def perform(tasks: list[dict[str, Any]], recent: dict[str, Domains]) -> None:
    """All tasks of a batch have the same action and analysis. `recent` holds the data sets last used."""
    action, analysis, jobs = tasks[0]["action"], tasks[0]["analysis"], []
    for task in tasks:
        origin = loading.Origin(**task["origin"])
        if action == "download":
            downloads.download(origin.data)
            continue
        wanted, data = task["spec"] and task["spec"]["data"], recent.pop(origin.key, None)
        data = recent[origin.key] = data if data and data.card.fingerprint == wanted else loading.open_origin(origin)
        if action in ("load", "extract") and not (loading.at_hand(origin) and loading.describe(origin)):
            loading.remember(origin, data)  # it failed quietly before; this time the cause is reported
        while len(recent) > 2:
            recent.pop(next(iter(recent)))
        if data.card.fingerprint == wanted:  # otherwise the files have changed, and the page will ask afresh
            jobs.append((data, Spec(**task["spec"])))
    if action == "prepare":
        _prepare(*jobs[0])
    else:
        runcache.ensure(jobs, analysis and runcache.Analysis(**analysis), weights=action == "weights")


def _prepare(data: Domains, spec: Spec) -> None:
    """Get ready for runs on this split. On PACS, its principal components take as long as a run does."""
    import sklearn.manifold  # noqa: F401  (for t-SNE)

    from mlir_core.training import runs

    runs.ready.pop(spec.split_key, None)
    runs.ready[spec.split_key] = runs.prepare(data, spec)
    if len(runs.ready) > PREPARED:
        del runs.ready[next(iter(runs.ready))]
    if not store.holds("preprocessing", spec.split_key):
        store.write("preprocessing", spec.split_key, runs.ready[spec.split_key].entry)  # for the other worker


def main() -> None:
    replies, last = os.fdopen(os.dup(1), "w", buffering=1), 0.0
    if sys.platform != "win32":
        os.nice(5)  # pages come first
    os.dup2(2, 1)  # whatever a library prints must not get among the replies

    def tell(label: str, share: float) -> None:
        nonlocal last
        if time.monotonic() - last > 0.2:
            last = time.monotonic()
            print(json.dumps({"label": label, "share": share}), file=replies)
            if sys.stdin.readline().strip() != "go on":
                raise Stopped

    import mlir_core.training.runs  # noqa: F401  (the slow import, done before it is needed)

    progress.listener.set(tell)
    recent: dict[str, Domains] = {}
    for line in sys.stdin:
        problem, start = "", time.monotonic()
        try:
            perform(json.loads(line), recent)
        except BrokenPipeError:
            os._exit(0)  # the server has gone; entries are written atomically, so stopping here is safe
        except Stopped:
            pass
        except InputError as error:
            problem = str(error)
        except Exception as error:
            traceback.print_exc()
            problem = f"An unexpected {type(error).__name__} stopped the work. The server's log has the details."
        try:
            print(json.dumps({"problem": problem, "seconds": time.monotonic() - start}), file=replies)
        except BrokenPipeError:
            os._exit(0)


if __name__ == "__main__":
    main()
