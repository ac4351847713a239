"""The job that erases a person. Each step is safe to repeat, and one that is finished is not taken again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from mailyard.privacy.case import Case, Wait
from mailyard.privacy.requests import Request, Requests, Status
from mailyard.stores.jobs.queue import Job

Steps = Mapping[str, Callable[[Case], None]]
"""By names that are stored."""


@dataclass(frozen=True, eq=False)
class Erasure:
    requests: Requests
    stages: Sequence[Steps]
    """A step that waits holds up the later stages, and not the other steps of its own."""

    def run(self, job: Job) -> None:
        request = self.requests.running(job.id)
        if request is None or request.subject is None:
            return
        done, total = request.done, sum(map(len, self.stages))
        start = partial(
            Case, job.tenant_id, request.subject, request.mailbox, request.correspondence, job.checkpoint
        )
        for stage in self.stages:
            waits = []
            for name in (name for name in stage if name not in done):
                job.checkpoint()
                try:
                    stage[name](start(request.cursors.get(name, ""), partial(self._reach, request, name)))
                except Wait as wait:
                    waits.append(str(wait))
                    continue
                done.append(name)
                self.requests.advance(request, done=done, percent=99 * len(done) // total)
            if waits:
                self.requests.advance(request, status=Status.WAITING, waiting_for=", and ".join(waits))
                return
        self.requests.complete(request, sealed_subject=None, cursors={})

    def _reach(self, request: Request, step: str, cursor: str) -> None:
        request.cursors[step] = cursor
        self.requests.advance(request, cursors=request.cursors)
