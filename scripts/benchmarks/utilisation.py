"""How busy many evaluator actors are kept, with evaluations that sleep for 5 to 15 s."""

import argparse
import random
import tempfile
import time

import numpy as np

import rso_ray as rso
from rso_problems.paper import FUNCTIONS
from rso_ray.variables import Design

FUNCTION = FUNCTIONS["moon10hd"]


def sleeper(x: Design) -> dict[str, float]:
    start = time.time()
    time.sleep(random.uniform(5, 15))
    return {"y": FUNCTION(x), "start": start, "end": time.time()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=64)
    parser.add_argument("--budget", type=int, default=720)
    parser.add_argument("--method", default="auto")
    settings = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as out:
        result = rso.minimize(sleeper, FUNCTION.space, out=out, **settings)

    # The evaluations' own clocks, from the moment the last worker began until the last design began.
    start, end = (result.history[name].to_numpy() for name in ("start", "end"))
    first: dict[int, float] = {}
    for run in result.runs:
        first.setdefault(run.attempts[-1].worker, run.outputs["start"])
    opens, closes = max(first.values()), start.max()
    busy = (np.clip(end, opens, closes) - np.clip(start, opens, closes)).sum()
    proposing = sum(result.history[stage].to_numpy() for stage in ("selection_s", "fit_s", "infill_s"))
    print(
        f"{len(first)} workers were busy {busy / (closes - opens) / settings['workers']:.1%} of {closes - opens:.0f} s"
    )
    print(
        f"start-up took {opens - result.ledger.started.time:.0f} s, and a proposal {proposing.mean():.3f} s on average"
    )


if __name__ == "__main__":
    main()
