"""A pool of evaluator actors. It lives in the driver actor, on the submitter's node."""

import contextlib
import functools
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

import ray
from ray.actor import ActorHandle
from ray.exceptions import RayError, RayTaskError

from rso_ray.cluster import worker
from rso_ray.cluster.capacity import Capacity
from rso_ray.cluster.licences import Licences
from rso_ray.cluster.plan import Plan
from rso_ray.cluster.transfer import on_node, pull
from rso_ray.driver.pool import ATTEMPTS, Place, Report
from rso_ray.errors import RsoError
from rso_ray.evaluator import Outcome
from rso_ray.variables import Design

MAX_FAILED_STARTS = 3
SMALL_FILE_BYTES = 2**23
_CHORE_SECONDS = 600

_remove = functools.partial(shutil.rmtree, ignore_errors=True)


@dataclass(eq=False)
class _Slot:
    number: int
    actor: ActorHandle
    site: worker.Site | None = None
    design: int | None = None
    failed_starts: int = 0


class RayPool:
    """All actors are asked for at once. Those without room stay pending, so a node that joins later is used."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._shared_plan = ray.put(plan)
        self._home = ray.get_runtime_context().get_node_id()
        self._capacity = Capacity(plan.cores, plan.node_wait_seconds)
        self._capacity.check()
        self._licences = Licences(plan.tokens, plan.licence_tokens) if plan.tokens and plan.licence_tokens else None
        self._asked = self._starved = False
        self._notes: list[Report | str] = []
        self._idle: dict[int, _Slot] = {}
        self._calls: dict[ray.ObjectRef, _Slot] = {}
        self._chores: list[ray.ObjectRef] = []
        self._scratch_nodes: set[str] = set()
        for number in range(plan.workers):
            self._prepare(_Slot(number, self._new_actor()))

    def reserve(self, name: str) -> Place | None:
        slot = next(iter(self._idle.values()), None)
        if slot is None or slot.site is None:
            return None
        self._asked = True
        if self._licences and not self._licences.settle(self._running(), one_more=True):
            if not self._running() and not self._starved:
                self._notes.append("Waiting for licence tokens, which other studies hold.")
                self._starved = True
            return None
        self._starved = False
        return Place(slot.site.node, slot.number, f"{slot.site.attempts}/{name}")

    def start(self, place: Place, design: int, x: Design) -> None:
        slot = self._idle.pop(place.worker)
        slot.design = design
        self._calls[slot.actor.run.remote(design, x, place.folder)] = slot

    def wait(self, seconds: float) -> list[Report | str]:
        if self._licences and not self._asked:  # or we would lose our place in the queue
            self._licences.settle(self._running(), one_more=False)
        self._asked = False
        events, self._notes = self._notes, []
        for call in self._answered(seconds):
            slot = self._calls.pop(call)
            events += self._prepared(slot, call) if slot.design is None else [self._ran(slot, slot.design, call)]
        return events + self._capacity.watch(bool(self._idle or self._running() or events))

    def collect(self, node: str, folder: str) -> Outcome | None:
        for node_id in self._nodes_holding(node, folder):
            call = on_node(node_id, worker.collect, self._shared_plan, self._home, self._plan.run / folder)
            with contextlib.suppress(RayError):
                if outcome := ray.get(call, timeout=_CHORE_SECONDS):
                    return outcome
        return None

    def keep(self, node: str, folder: str, *, whole: bool) -> None:
        if Path(folder).is_absolute():
            largest = float("inf") if whole else SMALL_FILE_BYTES
            for node_id in self._nodes_holding(node, folder):
                self._add_chore(on_node(self._home, pull, node_id, Path(folder), self._at_home(folder), largest))

    def discard(self, node: str, folder: str) -> None:
        _remove(self._at_home(folder))
        if Path(folder).is_absolute():
            for node_id in self._nodes_holding(node, folder):
                self._add_chore(on_node(node_id, _remove, folder))

    def close(self) -> None:
        """After the study's normal end. After any other, Ray ends the actors along with their driver."""
        for slot in (*self._idle.values(), *self._calls.values()):
            ray.kill(slot.actor)
        if self._licences:
            self._licences.leave()
        ray.wait(self._chores, num_returns=len(self._chores), timeout=_CHORE_SECONDS)
        clearing = [on_node(id, worker.clear_scratch, self._shared_plan) for id in _alive(self._scratch_nodes)]
        ray.wait(clearing, num_returns=len(clearing), timeout=_CHORE_SECONDS)

    def _new_actor(self) -> ActorHandle:
        return worker.Worker.options(num_cpus=self._plan.cores).remote(self._shared_plan, self._home)  # type: ignore[attr-defined]

    def _prepare(self, slot: _Slot) -> None:
        self._calls[slot.actor.prepare.remote()] = slot

    def _replace(self, slot: _Slot) -> None:
        ray.kill(slot.actor)  # one that is merely cut off must not come back
        slot.actor, slot.site = self._new_actor(), None
        self._prepare(slot)

    def _running(self) -> int:
        return sum(slot.design is not None for slot in self._calls.values())

    def _answered(self, seconds: float) -> list[ray.ObjectRef]:
        calls = list(self._calls)
        if not calls:
            time.sleep(seconds)
        elif seconds:
            ray.wait(calls, timeout=seconds)
        return ray.wait(calls, num_returns=len(calls), timeout=0)[0]

    def _prepared(self, slot: _Slot, call: ray.ObjectRef) -> list[Report | str]:
        try:
            site = ray.get(call)
        except RayError as error:
            slot.failed_starts += 1
            if slot.failed_starts < MAX_FAILED_STARTS:
                self._replace(slot)
                return []
            ray.kill(slot.actor)
            if not self._idle and not self._calls:
                raise RsoError(
                    f"no worker could start: {_cause(error)}. Every node needs rso-ray and the study's Python packages"
                ) from None
            return [f"Going on without worker {slot.number}, which could not start: {_cause(error)}"]
        slot.site, slot.failed_starts, self._idle[slot.number] = site, 0, slot
        if site.attempts != ATTEMPTS:
            self._scratch_nodes.add(site.node)
        return []

    def _ran(self, slot: _Slot, design: int, call: ray.ObjectRef) -> Report:
        slot.design = None
        try:
            report = ray.get(call)
        except RayError as error:
            self._replace(slot)
            while self._idle:  # they may have died with it, and must not lose the same design in turn
                self._prepare(self._idle.popitem()[1])
            cause = _cause(error) if isinstance(error, RayTaskError) else type(error).__name__
            return Report(design, Outcome("lost", message=f"its worker died ({cause})", log=str(error)))
        self._idle[slot.number] = slot
        return report

    def _nodes_holding(self, node: str, folder: str) -> list[str]:
        return (_alive({node}) if Path(folder).is_absolute() else []) or [self._home]

    def _at_home(self, folder: str) -> Path:
        return self._plan.run / ATTEMPTS / Path(folder).name

    def _add_chore(self, chore: ray.ObjectRef) -> None:
        self._chores = [*ray.wait(self._chores, num_returns=len(self._chores), timeout=0)[1], chore]


def _alive(addresses: set[str]) -> list[str]:
    """A node that comes back has a new id, but its old address."""
    return [node["NodeID"] for node in ray.nodes() if node["Alive"] and node["NodeManagerAddress"] in addresses]


def _cause(error: RayError) -> str:
    return f"{type(error.cause).__name__}: {error.cause}" if isinstance(error, RayTaskError) else str(error).strip()
