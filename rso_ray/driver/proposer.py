"""The optimizer, kept in step with a ledger."""

from typing import TYPE_CHECKING

from rso_ray.journal import Ledger
from rso_ray.journal.records import Added, Finished, Proposed, Recommended
from rso_ray.study import Study

if TYPE_CHECKING:
    from rso_ray.optimizer import Optimizer


def optimizer_for(study: Study) -> "Optimizer":
    from rso_ray.optimizer import Optimizer

    goal, settings = study.goal, study.settings
    stages = {name: getattr(settings, name) for name in ("max_variables", "refill", "infill", "surrogate", "selector")}
    return Optimizer(
        study.space, settings.method, settings.seed, objective=goal.objective, constraints=goal.constraints, **stages
    )


class Proposer:
    """Replays the ledger's new records before each answer, so a resumed study is in the state of an unbroken one.

    A proposal must enter the ledger before the next is asked for.
    """

    def __init__(self, study: Study, ledger: Ledger) -> None:
        self._optimizer = optimizer_for(study)
        self._ledger = ledger
        self._replayed = 0
        self._latest: Proposed | None = None

    def propose(self) -> Proposed:
        """Raises SpaceExhausted if no design is left."""
        self._catch_up()
        p = self._optimizer.propose()
        stages = p.selection_s, p.fit_s, p.infill_s
        self._latest = Proposed(len(self._ledger.designs), p.x, "optimizer", p.selected, p.fallback, *stages, p.state)
        return self._latest

    def recommend(self) -> list[Recommended]:
        """The run that the model believes best if the objective is noisy, else no record."""
        self._catch_up()
        if (choice := self._optimizer.recommend()) is None:
            return []
        run = next(run for run in self._ledger.runs if run.ok and run.x == choice.x)
        return [Recommended(run.id, choice.predicted, choice.noise)]

    def _catch_up(self) -> None:
        for record in self._ledger.records[self._replayed :]:
            if isinstance(record, Proposed) and record is not self._latest:
                self._optimizer.reserve(record.x, record.state)
            elif isinstance(record, Added) or (isinstance(record, Finished) and record.final):
                outputs = record.outputs if record.status == "ok" else None
                self._optimizer.tell(self._ledger.designs[record.design].x, outputs)
        self._replayed = len(self._ledger.records)
