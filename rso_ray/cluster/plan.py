"""What every node needs to know of a study in order to run its attempts."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from rso_ray.cluster.parcel import Parcel, scratch_folder
from rso_ray.errors import InputError
from rso_ray.evaluator import Evaluator, Keep

WITNESS = "journal/witness"


@dataclass(frozen=True)
class Plan:
    """`run` is the run directory on the submitting machine; `case` is the staged case's place inside it."""

    id: str
    run: Path
    witness: str
    case: str | None
    evaluator: Parcel[Evaluator]
    workers: int
    cores: int
    tokens: int
    licence_tokens: int | None
    keep: Keep
    node_wait_seconds: float

    def sees_run(self) -> bool:
        """Whether this node shares the submitter's file system, and has not just a folder of the same name."""
        with contextlib.suppress(OSError):
            return (self.run / WITNESS).read_text() == self.witness
        return False

    def workplace(self) -> Path:
        """Where this node stages the case and runs attempts."""
        return self.run if self.sees_run() and not os.environ.get("RSO_SCRATCH") else scratch_folder() / self.id


def node_wait_seconds() -> float:
    """How long to wait for a node that is large enough to join the cluster."""
    text = os.environ.get("RSO_NODE_WAIT_SECONDS") or "1800"
    if not text.isdecimal() or int(text) == 0:
        raise InputError(f"RSO_NODE_WAIT_SECONDS: give a whole number of seconds above 0, not {text!r}")
    return int(text)
