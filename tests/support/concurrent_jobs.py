"""Two jobs at once, whose requests take turns in an order that the test chooses.

Each job is a child process that asks before every request and reports every pause. Requests take no time, so a job
that pauses goes on only when the other has ended or pauses for longer.
"""

from __future__ import annotations

import http.client
import multiprocessing
import traceback
import warnings
from types import SimpleNamespace

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.io import waiting as _waiting

TIMEOUT_SECONDS = 120


def _child(work, pipe):
    now, put_request = 0.0, http.client.HTTPConnection.putrequest

    def wait_for_turn(seconds):
        nonlocal now
        pipe.send(("waits", now + seconds))
        now = pipe.recv()

    def request(*arguments, **options):
        wait_for_turn(0)
        return put_request(*arguments, **options)

    http.client.HTTPConnection.putrequest = request
    _waiting.time = SimpleNamespace(monotonic=lambda: now, sleep=wait_for_turn)
    _waiting.POOL_SIZE = 1
    try:
        pipe.send(("ended", work()))
    except BaseException:
        pipe.send(("crashed", traceback.format_exc()))


class _Job:
    def __init__(self, work):
        context = multiprocessing.get_context("fork")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_child, args=(work, theirs), daemon=True)
        with warnings.catch_warnings():
            # The lab's threads are idle, and the child uses none of them.
            warnings.simplefilter("ignore", DeprecationWarning)
            self.process.start()
        self.listen()

    def listen(self):
        assert self.pipe.poll(TIMEOUT_SECONDS), "a job hangs"
        self.state, self.value = self.pipe.recv()
        assert self.state != "crashed", self.value


def race(works, order, stalls=False):
    """The results of two functions. `order` yields 0 or 1 for who goes next; after it they alternate.

    With `stalls`, `order` holds even against a pause: the other job's next request takes that long.
    """
    jobs, order, now, last = [], iter(order), 0.0, 1
    try:
        jobs.extend(map(_Job, works))
        while waiting := [number for number, job in enumerate(jobs) if job.state == "waits"]:
            now = max(now, min(jobs[number].value for number in waiting))
            wanted = next(order, None)
            if stalls and wanted in waiting:
                now = max(now, jobs[wanted].value)
            ready = [number for number in waiting if jobs[number].value <= now]
            wanted = 1 - last if wanted is None else wanted
            last = wanted if wanted in ready else ready[0]
            jobs[last].pipe.send(now)
            jobs[last].listen()
        return [job.value for job in jobs]
    finally:
        for job in jobs:
            job.process.kill()
            job.process.join()


def head_start(job, requests):
    """One job sends that many requests, and then the other runs as far as it can."""
    return [job] * requests + [1 - job] * 1000
