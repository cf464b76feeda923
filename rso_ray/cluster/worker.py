"""The evaluator actor, and the chores that must be done on the node where an attempt ran."""

from pathlib import Path
from typing import NamedTuple

import ray

from rso_ray.cluster.home import clear
from rso_ray.cluster.plan import Plan
from rso_ray.cluster.transfer import pull
from rso_ray.driver.pool import ATTEMPTS, Report, attempt
from rso_ray.evaluator import Evaluator, Outcome
from rso_ray.variables import Design


class Site(NamedTuple):
    """A worker's node, and the folder for its attempts as the journal records it."""

    node: str
    attempts: str


@ray.remote
class Worker:
    def __init__(self, plan: Plan, home: str) -> None:
        self._plan, self._home = plan, home
        self._evaluator: Evaluator | None = None

    def prepare(self) -> Site:
        plan, workplace = self._plan, self._plan.workplace()
        self._evaluator = self._evaluator or _evaluator(plan, self._home)
        return Site(ray.util.get_node_ip_address(), ATTEMPTS if workplace == plan.run else str(workplace / ATTEMPTS))

    def run(self, design: int, x: Design, folder: str) -> Report:
        assert self._evaluator is not None
        return attempt(self._evaluator, design, x, self._plan.run / folder)


def collect(plan: Plan, home: str, folder: Path) -> Outcome | None:
    return _evaluator(plan, home).collect(folder) if folder.exists() else None


def clear_scratch(plan: Plan) -> None:
    if (workplace := plan.workplace()) != plan.run:
        clear(workplace)


def _evaluator(plan: Plan, home: str) -> Evaluator:
    evaluator = plan.evaluator.open()
    if plan.case is None:
        return evaluator
    if not (case := plan.workplace() / plan.case).exists():
        pull(home, plan.run / plan.case, case)
    return evaluator.staged(case)
