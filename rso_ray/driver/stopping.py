"""When a study takes on no more designs. Those that are running are paid for, and always finish."""

from time import time as now

from rso_ray.journal import Ledger
from rso_ray.journal.records import Stopped

MAX_FIRST_FAILURES = 20


def reason_to_stop(ledger: Ledger) -> Stopped | None:
    settings, goal = ledger.study.settings, ledger.study.goal
    if len(ledger.paid) - ledger.paid_at_start >= MAX_FIRST_FAILURES and ledger.all_failed:
        return Stopped("failures", f"the first {len(ledger.paid)} designs all failed")
    if settings.target is not None and ledger.front and goal.signs[0] * (ledger.front[0].y - settings.target) <= 0:
        return Stopped("target", f"the target of {settings.target:g} is reached")
    if settings.patience is not None and _stagnant(ledger, settings.patience):
        return Stopped("stagnation", f"the last {settings.patience} designs brought no improvement")
    out_of_time = settings.max_seconds is not None and now() - ledger.started.time >= settings.max_seconds
    if settings.budget is not None and ledger.spent >= settings.budget and not (out_of_time and ledger.pending):
        hint = f"; it counts all {ledger.spent} so far, so give more to go on" if ledger.spent > settings.budget else ""
        return Stopped("budget", f"the budget of {settings.budget} designs is used{hint}")
    if out_of_time:
        return Stopped("time", f"the time limit of {settings.max_seconds:g} s is reached")
    return None


def _stagnant(ledger: Ledger, patience: int) -> bool:
    front = {run.id for run in ledger.front}
    recent = ledger.paid[-patience:]
    return bool(front) and len(recent) == patience and not any(run.id in front for run in recent)
