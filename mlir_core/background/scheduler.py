"""One queue for all viewers, served by two workers: one takes any request, and the other is kept for short ones."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property

from mlir_core import store
from mlir_core.loading import Origin
from mlir_core.results import Spec
from mlir_core.runcache import Analysis

SHORT = 30.0  # estimated seconds: a request up to this is short
WARM_UP = 4.0  # seconds from the first page until slow imports start, so that the browser can draw it first
BATCH = 12.0  # estimated seconds of work handed to a worker at once


@dataclass(frozen=True)
class Task:
    action: str  # "load", "download", "run", or "weights" (a run with its weights in the user's cache)
    origin: Origin
    spec: Spec | None = None
    analysis: Analysis | None = None
    seconds: float = 1.0

    @cached_property
    def key(self) -> str:
        return f"{self.action} {self.spec.key if self.spec else self.origin.key} {self.analysis}"

    @cached_property
    def group(self) -> str:
        """Tasks of one group can train as a batch. Different 2-D sets can, too."""
        if self.spec is None:
            return self.key
        return f"{self.action} {self.spec.structure} {self.analysis} {'' if self.origin.shape else self.origin.key}"


@dataclass
class Ticket:
    task: Task
    urgency: float  # the size of the smallest request that wants it; small requests go first
    owners: set[str] = field(default_factory=set)
    lane: Lane | None = None  # while it runs


class Lane:
    """A worker process, started again if it dies."""

    def __init__(self, threads: int) -> None:
        self.threads, self.label, self.share = threads, "", 0.0
        self.process: subprocess.Popen[str] | None = None

    def warm(self) -> subprocess.Popen[str]:
        if self.process is None or self.process.poll() is not None:
            path = os.pathsep.join(
                filter(None, [str(store.PACKAGE.parent) * (not store.INSTALLED), os.environ.get("PYTHONPATH")])
            )
            environment = {**os.environ, "OMP_NUM_THREADS": str(self.threads), "PYTHONPATH": path}
            command = [sys.executable, "-P", "-m", "mlir_core.background.worker"]
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8", env=environment
            )
        return self.process

    def perform(self, tasks: list[Task]) -> str:
        """Do a batch, and return what went wrong, if anything."""
        process, self.label, self.share = self.warm(), "", 0.0
        assert process.stdin and process.stdout
        try:
            print(json.dumps([asdict(task) for task in tasks]), file=process.stdin, flush=True)
            for reply in map(json.loads, process.stdout):
                if "problem" in reply:
                    return reply["problem"]
                self.label, self.share = reply["label"], reply["share"]
        except (OSError, ValueError):
            process.kill()
        process.wait()
        return "The worker process stopped, perhaps for lack of memory. Finished runs are kept."


class Scheduler:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.tickets: dict[str, Ticket] = {}
        self.problems: dict[str, str] = {}  # by task key
        self.closed, cores = False, os.cpu_count() or 2
        self.short, self.long = Lane(max(1, min(4, cores // 2))), Lane(max(1, cores // 2))
        for lane in (self.short, self.long):
            threading.Thread(target=self._serve, args=(lane,), daemon=True).start()

    def request(self, owner: str, tasks: Sequence[Task]) -> None:
        """Queue the tasks. One that someone else has asked for is shared."""
        size = sum(task.seconds for task in tasks)
        with self.changed:
            for task in tasks:
                self.problems.pop(task.key, None)
                ticket = self.tickets.setdefault(task.key, Ticket(task, size))
                ticket.urgency = min(ticket.urgency, size)
                ticket.owners.add(owner)
            self.changed.notify_all()

    def cancel(self, owner: str, keys: set[str] | None = None) -> None:
        """Withdraw from all tasks, or from these. Those that no one else wants are dropped."""
        with self.changed:
            for key, ticket in list(self.tickets.items()):
                if keys is None or key in keys:
                    ticket.owners.discard(owner)
                if not ticket.owners and ticket.lane is None:
                    del self.tickets[key]
            in_flight = [ticket for ticket in self.tickets.values() if ticket.lane is self.long]
            if in_flight and not any(t.owners or t.urgency <= SHORT for t in in_flight) and self.long.process:
                self.long.process.kill()

    def waiting(self, tasks: Sequence[Task]) -> list[Ticket]:
        """Those of the tasks that are queued or running, and still wanted."""
        return [ticket for task in tasks if (ticket := self.tickets.get(task.key)) and ticket.owners]

    def owned(self, owner: str) -> list[Task]:
        with self.changed:
            return [ticket.task for ticket in self.tickets.values() if owner in ticket.owners]

    def close(self) -> None:
        with self.changed:
            self.closed = True
            self.changed.notify_all()
        for process in filter(None, (self.short.process, self.long.process)):
            process.kill()

    def _next_batch(self, lane: Lane) -> list[Ticket]:
        busy = {ticket.task.spec.key for ticket in self.tickets.values() if ticket.lane and ticket.task.spec}
        ready = [
            ticket
            for ticket in self.tickets.values()
            if ticket.lane is None and (ticket.urgency <= SHORT or lane is self.long)
            if not (ticket.task.spec and ticket.task.spec.key in busy)  # two lanes never train one run
        ]
        batch, seconds = [], 0.0
        first = min(ready, key=lambda ticket: ticket.urgency, default=None)
        for ticket in sorted(ready, key=lambda ticket: ticket.urgency):
            if first and ticket.task.group == first.task.group and seconds < BATCH:
                batch.append(ticket)
                seconds += ticket.task.seconds
        return batch

    def _serve(self, lane: Lane) -> None:
        with self.changed:  # a worker's imports wait until the first page is drawn, unless there is work
            self.changed.wait_for(lambda: self.tickets or self.closed, WARM_UP * (1 if lane is self.short else 1.5))
            if not self.closed:
                lane.warm()
        while True:
            with self.changed:
                while not self.closed and not (batch := self._next_batch(lane)):
                    self.changed.wait()
                if self.closed:
                    return
                for ticket in batch:
                    ticket.lane = lane
            problem = lane.perform([ticket.task for ticket in batch])
            with self.changed:
                for ticket in batch:
                    if problem and ticket.owners:
                        self.problems[ticket.task.key] = problem
                    del self.tickets[ticket.task.key]
                self.changed.notify_all()
