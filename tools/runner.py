"""Run suites in parallel, and report on all of them whichever fail."""

from __future__ import annotations

import os
import re
import time
import traceback
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from .checkout import BUILD, ToolError
from .results import Result, duration, refused, summary
from .suites import Job, Suite

REPORTS = BUILD / "reports"
LINES_OF_A_FAILURE = 200
MOST_LABS_AT_ONCE = 4


def worker_count() -> int:
    jobs = os.environ.get("JOBS", "").strip()
    if not jobs:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        # A suite often waits for a lab, so one more than there are cores keeps them busy.
        return min((cores or 1) + 1, MOST_LABS_AT_ONCE)
    if not jobs.isdecimal() or int(jobs) < 1:
        raise ToolError(f"JOBS must be a whole number of 1 or more, not {jobs!r}.")
    return int(jobs)


def _run_suite(name: str, suite: Suite, args: Sequence[str], alone: bool) -> Result:
    job = Job(REPORTS / (re.sub(r"\W+", "-", name) + ".log"), args, alone)
    job.log.write_text("")
    print(f"{name}: started\n", end="", flush=True)
    started = time.monotonic()
    try:
        result = suite(job)
    except ToolError as error:
        result = refused(str(error))
    except Exception as error:
        traceback.print_exc()
        result = refused(f"the runner broke: {error!r}")
    result = replace(result, seconds=time.monotonic() - started)

    lines = [f"{name}: {'FAILED' if result.failed else 'passed'} in {duration(result.seconds)}"]
    if result.failed and not alone and job.output():
        lines += [*job.output().splitlines()[-LINES_OF_A_FAILURE:], f"{name}: the whole log is {job.log}"]
    print("\n".join([*lines, ""]), end="", flush=True)
    return result


def run_suites(suites: Mapping[str, Suite], args: Sequence[str], workers: int) -> int:
    REPORTS.mkdir(exist_ok=True)
    started = time.monotonic()
    alone = workers == 1 or len(suites) == 1
    with ThreadPoolExecutor(workers) as pool:
        futures = {name: pool.submit(_run_suite, name, suite, args, alone) for name, suite in suites.items()}
    results = {name: future.result() for name, future in futures.items()}
    text = summary(results, time.monotonic() - started)
    (REPORTS / "summary.txt").write_text(text)
    print(f"\n{text}", end="")
    return int(any(result.failed for result in results.values()))
