"""A bounded pool of reused actors, each of which drives whole runs of a sweep."""

import functools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import ray
from ray.actor import ActorHandle
from ray.exceptions import RayError

from rso_ray.cluster.capacity import Capacity
from rso_ray.cluster.parcel import Parcel
from rso_ray.cluster.pool import MAX_FAILED_STARTS
from rso_ray.cluster.transfer import pull
from rso_ray.errors import RsoError

# Makes a worker, given a function that copies a folder from the submitting node to the worker's own.
Hire: TypeAlias = Callable[[Callable[[Path, Path], None]], Any]

_RECOUNT_SECONDS = 2.0


@ray.remote
class SweepDriver:
    def __init__(self, hire: Parcel[Hire], home: str) -> None:
        self._worker = hire.open()(functools.partial(pull, home))

    def ready(self) -> None:
        """Answers once the actor has its cores and its worker."""

    def call(self, method: str, *arguments: Any) -> Any:
        return getattr(self._worker, method)(*arguments)


class ActorCrew:
    """Up to `limit` workers of `cores` cores each. An `elastic` crew asks only for as many as fit the cluster."""

    def __init__(self, hire: Hire, limit: int, cores: int, *, elastic: bool) -> None:
        self._hire, self._limit, self._cores, self._elastic = ray.put(Parcel(hire)), limit, cores, elastic
        self._capacity = Capacity(cores)
        self._capacity.check()
        self._actors: dict[int, ActorHandle] = {}
        self._ready: set[int] = set()
        self._calls: dict[ray.ObjectRef, int] = {}
        self._failed_starts = 0
        self._recount_at = 0.0

    def call(self, worker: int, method: str, *arguments: Any) -> None:
        self._calls[self._actors[worker].call.remote(method, *arguments)] = worker

    def wait(self, seconds: float) -> list[tuple[int, Any]]:
        self._grow()
        answers = []
        for call in ray.wait(list(self._calls), timeout=seconds)[0]:
            worker = self._calls.pop(call)
            try:
                answers.append((worker, ray.get(call)))
                self._ready.add(worker)
                self._failed_starts = 0
            except RayError as error:
                answers += self._replace(worker, error)
        return answers

    def notes(self) -> list[str]:
        return self._capacity.watch(bool(self._ready))

    def close(self) -> None:
        for actor in self._actors.values():
            ray.kill(actor)

    def _grow(self) -> None:
        if len(self._actors) < self._limit and time.monotonic() >= self._recount_at:
            self._recount_at = time.monotonic() + _RECOUNT_SECONDS
            room = sum(int(node["Resources"].get("CPU", 0)) // self._cores for node in ray.nodes() if node["Alive"])
            for worker in range(len(self._actors), min(self._limit, max(room, 1)) if self._elastic else self._limit):
                self._start(worker)

    def _start(self, worker: int) -> None:
        home = ray.get_runtime_context().get_node_id()
        actor = SweepDriver.options(num_cpus=self._cores).remote(self._hire, home)  # type: ignore[attr-defined]
        self._actors[worker], self._calls[actor.ready.remote()] = actor, worker

    def _replace(self, worker: int, error: RayError) -> list[tuple[int, RsoError]]:
        ray.kill(self._actors[worker])  # one that is merely cut off must not come back
        self._start(worker)
        if worker in self._ready:
            self._ready.remove(worker)
            return [(worker, RsoError(f"its worker died ({type(error).__name__})"))]
        self._failed_starts += 1
        if self._failed_starts >= MAX_FAILED_STARTS * len(self._actors):
            raise RsoError(f"workers fail to start: {error}. Every node needs rso-ray and the problems' packages")
        return []
