import time

import pytest

from mlir_core import loading, planning, runcache
from mlir_core.background.scheduler import Lane, Scheduler, Task
from mlir_core.loading import Origin


def tasks(origin, seconds=0.1, **options):
    plan = planning.sweep(
        loading.describe(origin), **{"target": "D", "method": "erm", "seeds": 1, "steps": 10, **options}
    )
    return [Task("run", origin, spec, runcache.PROBE, seconds) for _, spec in plan]


def until(condition):
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


@pytest.fixture
def queue(monkeypatch):
    batches, real = [], Lane.perform
    monkeypatch.setattr(Lane, "perform", lambda lane, batch: batches.append(batch) or real(lane, batch))
    scheduler = Scheduler()
    scheduler.batches = batches
    yield scheduler
    scheduler.close()


def test_viewers_share_runs_and_batches(queue):
    wanted = [tasks(Origin("moons", shape={"shift": shift})) for shift in (0.5, 1.5, 1.5)]
    with queue.changed:
        for viewer, own in enumerate(wanted):
            queue.request(str(viewer), own)
        queue.cancel("1")  # viewer 2 still wants the same run
    until(lambda: not queue.tickets)
    assert list(map(len, queue.batches)) == [2] and not runcache.missing(
        [own[0].spec for own in wanted], runcache.PROBE
    )


def test_a_short_request_passes_a_long_one_which_can_be_cancelled(queue):
    long, short = tasks(Origin("moons"), 100, method="bilevel", steps=20_000, m=100, seeds=3), tasks(Origin("offset"))
    queue.request("lecturer", long)
    until(lambda: queue.long.process and queue.batches)
    queue.request("student", short)
    until(lambda: not queue.waiting(short))
    assert runcache.find(short[0].spec) and len(queue.waiting(long)) == 3
    queue.cancel("lecturer")
    until(lambda: not queue.tickets)
    assert not queue.problems and len(runcache.missing(task.spec for task in long)) == 3


def test_a_problem_is_reported_and_a_dead_worker_is_replaced(queue):
    bad, good = [Task("load", Origin("nowhere.csv"))], tasks(Origin("moons"))
    queue.request("viewer", bad)
    until(lambda: not queue.tickets)
    assert "'nowhere.csv' is not a file" in queue.problems[bad[0].key]
    queue.short.process.kill()
    queue.short.process.wait()
    queue.request("viewer", good)
    until(lambda: not queue.tickets)
    assert runcache.find(good[0].spec)
