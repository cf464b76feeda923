"""What every node needs to know of a study in order to run its attempts."""

import os
from dataclasses import dataclass
from pathlib import Path

from rso_ray.cluster.home import Home, scratch_folder
from rso_ray.cluster.parcel import Parcel
from rso_ray.errors import InputError
from rso_ray.evaluator import Evaluator, Keep


@dataclass(frozen=True)
class Plan:
    """`home` is the run directory on the submitting machine; `case` is the staged case's place inside it."""

    id: str
    home: Home
    case: str | None
    evaluator: Parcel[Evaluator]
    workers: int
    cores: int
    tokens: int
    licence_tokens: int | None
    keep: Keep
    node_wait_seconds: float

    @property
    def run(self) -> Path:
        return self.home.folder

    def workplace(self) -> Path:
        """Where this node stages the case and runs attempts."""
        return self.run if self.home.is_workplace() else scratch_folder() / self.id


def node_wait_seconds() -> float:
    """How long to wait for a node that is large enough to join the cluster."""
    text = os.environ.get("RSO_NODE_WAIT_SECONDS") or "1800"
    if not text.isdecimal() or int(text) == 0:
        raise InputError(f"RSO_NODE_WAIT_SECONDS: give a whole number of seconds above 0, not {text!r}")
    return int(text)
