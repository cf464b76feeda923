"""How busy a sweep keeps its workers, and what a sweep of very many short runs costs. Both start an embedded Ray."""

import argparse
import contextlib
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil

import rso_ray as rso


def busy(out, workers, repetitions):
    """From the first run's start to the last one's, after which workers fall idle for want of runs."""
    result = rso.sweep(["moon10hd"], ["lasso1", "lasso3"], repetitions, 200, out=out, workers=workers)
    runs = [rso.load(journal.parent) for journal in out.glob("runs/*/*/*/journal")]
    starts, end = [run.ledger.started.time for run in runs], max(run.stopped.time for run in runs)
    proposals = [(p.time, p.selection_s + p.fit_s + p.infill_s) for run in runs for r in run.runs if (p := r.proposal)]
    for label, until in ("while runs were waiting", max(starts)), ("to the very end", end):
        share = sum(seconds for when, seconds in proposals if when <= until) / (workers * (until - min(starts)))
        print(f"{share:.1%} of {workers} workers' time in the optimizer {label} ({until - min(starts):.0f} s)")
    assert len(result.table) == 2 * repetitions and not len(result.failures)


def megabytes():
    """The private memory of this process and all below it, Ray's included."""
    total = 0
    for process in psutil.Process(), *psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            memory = process.memory_info()
            total += memory.rss - getattr(memory, "shared", 0)
    return total / 1e6


def many(out, workers, runs):
    samples, done = [], threading.Event()

    def watch():
        while not done.wait(1):
            samples.append(megabytes())

    threading.Thread(target=watch, daemon=True).start()
    began = time.perf_counter()
    rso.sweep(["linketal06sin", "linketal06dec"], ["random"], runs // 2, 5, out=out, workers=workers)
    ran = time.perf_counter()
    done.set()
    result = rso.load_sweep(out)
    assert len(result.table) == runs and not len(result.failures)
    print(f"{runs:,} runs of 5 evaluations in {ran - began:.0f} s, loaded in {time.perf_counter() - ran:.1f} s")
    print("Peak MB in each fifth of the sweep:", *(f"{part.max():.0f}" for part in np.array_split(samples, 5)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["busy", "many"])
    parser.add_argument("--workers", type=int, default=psutil.cpu_count())
    parser.add_argument("--repetitions", type=int, default=8, help="for busy")
    parser.add_argument("--runs", type=int, default=10_000, help="for many")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.measure == "busy":
            busy(Path(folder), options.workers, options.repetitions)
        else:
            many(Path(folder), options.workers, options.runs)
