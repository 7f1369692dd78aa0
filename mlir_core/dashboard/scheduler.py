"""One queue for all viewers, served by two workers: one takes any request, and the other is kept for short ones.

While there are none, that one may help with long training, which it drops as soon as a short request comes.
A request is due when it would finish if it were alone, and the earliest goes first. So a short one passes those that
have just come, but never those that have waited long. After each batch, a long one joins the back of the queue.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Collection, Sequence

from mlir_core import devices
from mlir_core.dashboard.lanes import PREPARED, SHORT, Lane, Task, Ticket

WARM_UP = 4.0  # seconds from the first page until slow imports start, so that the browser can draw it first
BATCH = 12.0  # estimated seconds of work handed to a worker at once
GRACE = 1.5  # seconds that a worker has to stop after Cancel, before it is killed


class Scheduler:
    def __init__(self, helping: bool = True) -> None:
        self.helping = helping
        self.changed = threading.Condition()
        self.tickets: dict[str, Ticket] = {}
        self.problems: dict[str, str] = {}  # by task key
        self.expected: list[Task] = []
        self.taken = self.estimated = BATCH  # seconds of training so far, starting as if one estimate had been right
        self.closed = False
        cores = devices.cores()
        self.short = Lane(max(1, min(4, cores // 2)))
        self.long = Lane(max(1, cores // 2))
        for lane in (self.short, self.long):
            threading.Thread(target=self._serve, args=(lane,), daemon=True).start()

    def request(self, owner: str, tasks: Sequence[Task]) -> None:
        """Queue the tasks. One that someone else has asked for is shared."""
        size = sum(task.seconds for task in tasks)
        due = time.monotonic() + min(size, BATCH)
        with self.changed:
            for task in tasks:
                self.problems.pop(task.key, None)
                ticket = self.tickets.setdefault(task.key, Ticket(task, size))
                ticket.urgency = min(ticket.urgency, size)
                ticket.due = min(ticket.due, due)
                ticket.owners.add(owner)
                if ticket.short and not ticket.lane and not all(other.short for other in self.short.batch):
                    self.short.stopped = True
            self.changed.notify_all()

    def expect(self, tasks: Sequence[Task]) -> None:
        """Name the "prepare" tasks that each worker should do when it is idle."""
        with self.changed:
            self.expected = list(tasks[:PREPARED])
            self.changed.notify_all()

    def withdraw(self, owner: str, keys: set[str] | None = None) -> None:
        """Withdraw from all tasks, or from these. Work that no one else wants stops at its next report of progress."""
        with self.changed:
            for key, ticket in list(self.tickets.items()):
                if keys is None or key in keys:
                    ticket.owners.discard(owner)
                if not ticket.owners and ticket.lane is None:
                    del self.tickets[key]

    def cancel(self, owner: str, keys: set[str] | None = None) -> None:
        """Withdraw, and kill a worker that does not stop soon, as one that is fetching a backbone would not."""
        with self.changed:
            self.withdraw(owner, keys)
            for lane in (self.short, self.long):
                if lane.abandoned:
                    timer = threading.Timer(GRACE, self._kill, (lane, lane.batch))
                    timer.daemon = True
                    timer.start()

    def _kill(self, lane: Lane, batch: list[Ticket]) -> None:
        with self.changed:
            if lane.batch is batch and lane.abandoned and lane.process:
                lane.stopped = True
                lane.process.kill()

    @property
    def pace(self) -> float:
        """The time that work has taken on this computer, as a multiple of its estimate."""
        return self.taken / self.estimated

    def wall_seconds(self, tasks: Sequence[Task]) -> float:
        """How long a request would take on idle workers."""
        seconds = sum(task.seconds for task in tasks)
        on_both = seconds <= SHORT or all(map(self._may_help, tasks))
        return self.pace * (max(0.55 * seconds, *(task.seconds for task in tasks)) if on_both else seconds)

    def waiting(self, tasks: Sequence[Task], owners: Collection[str] = ()) -> list[Ticket]:
        """Those of the tasks that are queued or running, and still wanted: by anyone, or by one of `owners`."""
        tickets = [ticket for task in tasks if (ticket := self.tickets.get(task.key)) and ticket.owners]
        return [ticket for ticket in tickets if not owners or not ticket.owners.isdisjoint(owners)]

    def place(self, own: Sequence[Ticket]) -> int:
        """How many requests will be served before the first of these tickets, plus one."""
        first = min(ticket.due for ticket in own)
        with self.changed:
            ahead = [ticket for ticket in self.tickets.values() if ticket.due < first and not ticket.lane]
            return 1 + len({min(ticket.owners) for ticket in ahead if ticket.owners})

    def owned(self, owner: str) -> list[Task]:
        with self.changed:
            return [ticket.task for ticket in self.tickets.values() if owner in ticket.owners]

    def close(self) -> None:
        with self.changed:
            self.closed = True
            self.changed.notify_all()
        for process in filter(None, (self.short.process, self.long.process)):
            process.kill()

    def _may_help(self, task: Task) -> bool:
        """Take only short runs, because pre-emption discards their progress."""
        return self.helping and task.action == "run" and task.seconds <= BATCH

    def _next_batch(self, lane: Lane) -> list[Ticket]:
        busy = {ticket.task.spec.key for ticket in self.tickets.values() if ticket.lane and ticket.task.spec}
        ready = [
            ticket
            for ticket in self.tickets.values()
            if ticket.lane is None and (ticket.short or lane is self.long or self._may_help(ticket.task))
            if not (ticket.task.spec and ticket.task.spec.key in busy)  # two lanes never train one run
        ]
        if lane is self.short:
            ready = [ticket for ticket in ready if ticket.short] or ready
        batch = []
        seconds = 0.0
        first = min(ready, key=lambda ticket: ticket.due, default=None)
        for ticket in sorted(ready, key=lambda ticket: ticket.due):
            if first and ticket.task.group == first.task.group and seconds < BATCH:
                batch.append(ticket)
                seconds += ticket.task.seconds
        return batch or self._idle_work(lane)

    def _idle_work(self, lane: Lane) -> list[Ticket]:
        """The workers start from opposite ends, so that each finds half of the work stored by the other."""
        for task in self.expected if lane is self.short else reversed(self.expected):
            if task.key not in lane.prepared:
                lane.prepared.append(task.key)
                return [Ticket(task, SHORT, {"idle"})]
        return []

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
                lane.batch = batch
                lane.stopped = False
                for ticket in batch:
                    ticket.lane = lane
            problem = lane.perform([ticket.task for ticket in batch])
            with self.changed:
                self._release(lane, problem)

    def _to_the_back(self, served: set[str]) -> None:
        """These owners' long work has had its turn."""
        now = time.monotonic()
        for ticket in self.tickets.values():
            if not ticket.short and ticket.owners & served:
                ticket.due = now

    def _release(self, lane: Lane, problem: str) -> None:
        if lane.batch[0].task.action == "run" and not (problem or lane.stopped):
            self.taken += lane.seconds
            self.estimated += sum(ticket.task.seconds for ticket in lane.batch)
        for ticket in lane.batch:
            ticket.lane = None
            if lane.stopped and ticket.owners:
                continue  # it made way for a short request, or was asked for again while it was being stopped
            if problem and ticket.owners:
                self.problems[ticket.task.key] = problem
            self.tickets.pop(ticket.task.key, None)
        if not lane.stopped:
            self._to_the_back({owner for ticket in lane.batch if not ticket.short for owner in ticket.owners})
        lane.batch = []
        if lane.stopped and not self.closed:
            lane.warm()  # in case it was killed
        self.changed.notify_all()
