"""How a study is run. The study file, the command line and `minimize` all set these."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from rso_ray.schema import Count, Number, Positive, Table, Whole

MAX_BUDGET = 1_000_000
MAX_WORKERS = 10_000


def _stage(value: Any) -> Any:
    if not isinstance(value, str) and not callable(value):
        raise ValueError(f"give a name, or 'module:name' for one of your own, not {value!r}")
    return value


# The optimizer knows which names exist, and checks them.
Stage = Annotated[Any, AfterValidator(_stage)]


class Settings(Table):
    budget: Annotated[Count, Field(le=MAX_BUDGET)] | None = None  # an ask-and-tell study needs none
    workers: Annotated[Count, Field(le=MAX_WORKERS)] = 1
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 0
    method: Stage = "auto"
    max_variables: Count | None = None
    refill: Stage | None = None
    infill: Stage | None = None
    surrogate: Stage | None = None
    selector: Stage | None = None
    address: str | None = None
    baseline: dict[str, Any] | None = None
    history: Any = None  # a path, an Arrow table or a data frame
    max_seconds: Positive | None = None
    target: Number | None = None
    patience: Count | None = None
    licence_tokens: Count | None = None

    def definition(self) -> dict[str, Any]:
        """The settings as JSON: a stage of the user's own by its name, and a history only if it is a file."""
        settings = {key: _name(value) if callable(value) else value for key, value in self}
        history = str(Path(self.history).absolute()) if isinstance(self.history, str | Path) else None
        return settings | {"history": history}


def _name(stage: Callable[..., Any]) -> str:
    named = stage if hasattr(stage, "__qualname__") else type(stage)
    return f"{named.__module__}:{named.__qualname__}"
