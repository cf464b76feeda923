#!/usr/bin/env python3
"""CPU time of one proposal as the variables and the runs grow, for auto and for Optuna's GP sampler, on one thread.

Both are told the same random runs of a function in which 6 variables matter, and then go on from there. The first
proposal starts from a cold model and is shown apart.
"""

import argparse
import resource
import time

import numpy as np
from threadpoolctl import threadpool_limits

import rso_ray as rso
from rso_problems.synthetic import UNIT, hartmann, hide

SIZES = [(50, 200), (500, 200), (50, 2000)]


def ours(function, designs):
    optimizer = rso.Optimizer(function.space)
    for x in designs:
        optimizer.tell(x, function(x))
    while True:
        x = optimizer.ask()
        optimizer.tell(x, function(x))
        yield


def optuna_gp(function, designs):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    ranges = dict.fromkeys(function.space.names, optuna.distributions.FloatDistribution(0, 1))
    study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=0))
    study.add_trials(optuna.create_trial(params=x, distributions=ranges, value=function(x)) for x in designs)
    while True:
        trial = study.ask(ranges)
        study.tell(trial, function(trial.params))
        yield


def seconds(optimizer, variables, runs, proposals):
    function = hide(hartmann, [UNIT] * 6, variables, 0, "")
    designs = [function.space.decode(code) for code in function.space.sample(runs, np.random.default_rng(0))]
    steps, clock = optimizer(function, designs), [time.process_time()]
    for _ in range(1 + proposals):
        next(steps)
        clock.append(time.process_time())
    return clock[1] - clock[0], (clock[-1] - clock[1]) / proposals


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--proposals", type=int, default=4, help="how many to average after the first")
    proposals = parser.parse_args().proposals
    for optimizer in (ours, optuna_gp):
        seconds(optimizer, 6, 12, 1)  # imports
        with threadpool_limits(1):
            for variables, runs in SIZES:
                first, later = seconds(optimizer, variables, runs, proposals)
                print(f"{optimizer.__name__}: {variables} variables, {runs} runs: {later:.3g} s (first {first:.3g} s)")
        print(f"peak memory so far: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB", flush=True)


if __name__ == "__main__":
    main()
