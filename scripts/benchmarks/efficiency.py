#!/usr/bin/env python3
"""How good a design each optimizer finds for its evaluations and its CPU time, on one thread.

The first optimizer named is compared with the others. Finished runs are kept in --out and are not repeated.
"""

import argparse
import contextlib
import json
import time
import warnings
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from peers import OPTIMIZERS
from tasks import SUITES
from threadpoolctl import threadpool_limits

WARM_UP = 10  # evaluations whose CPU time is left out, since it is mostly imports


class OutOfTime(BaseException):
    """Not an Exception, which an optimizer would take for a failed evaluation."""


def measure(task, optimizer, seed, budget, cap):
    outputs, clock, rng = [], [], np.random.default_rng([seed, 1])

    def evaluate(values):
        outputs.append(np.atleast_1d(task.f(np.array(values, float))))
        clock.append(time.process_time())
        if len(clock) > WARM_UP and clock[-1] - clock[WARM_UP] > cap:
            raise OutOfTime
        return outputs[-1] + task.noise * rng.standard_normal()

    chosen = None
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1), contextlib.suppress(OutOfTime):
        chosen = OPTIMIZERS[optimizer](task, evaluate, seed, budget)
    curve = task.curve(np.array(outputs[:budget])).tolist()
    final = task.f(np.array(chosen, float)) - task.best if task.noise else curve[-1]
    return {"curve": curve, "final": final, "cpu_s": clock[-1] - clock[min(WARM_UP, len(clock) - 1)]}


def median_curve(runs, budget):
    return np.median([np.pad(run["curve"], (0, budget - len(run["curve"])), "edge") for run in runs], axis=0)


def table(results, optimizers, budget, noisy):
    """Median regret and CPU seconds. "Needs" is how soon the first optimizer matches the best of the others."""
    lines = [["Problem", *optimizers, *([] if noisy else ["Needs"])]]
    lines.append(["---"] * len(lines[0]))
    for name, runs in results.items():
        finals = {optimizer: np.median([run["final"] for run in own]) for optimizer, own in runs.items()}
        line = [name]
        for optimizer in optimizers:
            own = runs.get(optimizer)
            capped = own and any(len(run["curve"]) < budget for run in own)
            seconds = own and np.median([run["cpu_s"] for run in own])
            line.append(f"{max(finals[optimizer], 0):.2g} ({seconds:.2g} s){'*' * capped}" if own else "–")
        rivals = [final for optimizer, final in finals.items() if optimizer != optimizers[0]]
        if rivals and not noisy and optimizers[0] in runs:
            curve = median_curve(runs[optimizers[0]], budget)
            reached = np.flatnonzero(np.isfinite(curve) & (curve <= min(rivals) + 1e-9))
            line.append(str(reached[0] + 1) if len(reached) else f"over {budget}")
        lines.append(line)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def plot(results, optimizers, budget, path):
    from matplotlib.figure import Figure

    rows = -(-len(results) // 4)
    figure = Figure(figsize=(12, 2.3 * rows), layout="constrained")
    for position, (name, runs) in enumerate(results.items(), 1):
        axes = figure.add_subplot(rows, 4, position, title=name, yscale="log")
        for color, optimizer in enumerate(optimizers):
            curve = np.maximum(median_curve(runs[optimizer], budget), 1e-6) if optimizer in runs else [np.nan] * budget
            axes.plot(range(1, budget + 1), curve, f"C{color}", label=optimizer, linewidth=1.2 if color else 2.2)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=len(optimizers))
    figure.supxlabel("Evaluations")
    figure.supylabel("Median regret")
    figure.savefig(path, dpi=80)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("optimizers", nargs="+", choices=OPTIMIZERS)
    parser.add_argument("--problems", nargs="+", help="default: all in the suite")
    parser.add_argument("--seeds", type=int, default=11)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--budget", type=int, default=100)
    parser.add_argument("--cap", type=float, default=300, help="CPU seconds after which a run is cut short, marked *")
    parser.add_argument("--out", type=Path, default=Path("rso-runs/efficiency"))
    parser.add_argument("--plot", type=Path, help="write the convergence curves to this image")
    parser.add_argument("--stored", action="store_true", help="run nothing: show what --out holds")
    options = parser.parse_args()

    tasks = SUITES[options.suite]()
    results = defaultdict(lambda: defaultdict(list))
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for seed, name, optimizer in product(seeds, options.problems or tasks, options.optimizers):
        path = options.out / optimizer / f"{options.suite}-{name}-{options.budget}-{seed}.json"
        if not path.exists() and not options.stored:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(measure(tasks[name], optimizer, seed, options.budget, options.cap)))
        if path.exists():
            results[name][optimizer].append(json.loads(path.read_text()))
    print(table(results, options.optimizers, options.budget, noisy=options.suite == "noisy"))
    if options.plot:
        plot(results, options.optimizers, options.budget, options.plot)


if __name__ == "__main__":
    main()
