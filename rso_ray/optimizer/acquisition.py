"""What evaluating a design is worth: its expected gain, times its chance to succeed and to keep every limit."""

from collections.abc import Callable

import numpy as np
from scipy.special import log_ndtr

from rso_ray import pareto
from rso_ray.infill.criteria import log_volume_improvement
from rso_ray.optimizer.evidence import Evidence
from rso_ray.optimizer.model import Beliefs
from rso_ray.space import Array

MAX_BOXES = 200


def acquisition(beliefs: Beliefs, evidence: Evidence) -> Callable[[Array, float], Array]:
    """The log worth of rows of codes, given a `doubt` that scales the objectives' standard deviations."""
    objectives = list(beliefs.objectives.values())
    hurdles = beliefs.hurdles
    thresholds = [belief.warp(0.0) for belief in hurdles]
    exploring = not objectives and evidence.feasible.any()  # with nothing to gain, the safest design teaches nothing
    boxes = _open_boxes(beliefs, evidence) if objectives and evidence.feasible.any() else None

    def worth(codes: Array, doubt: float) -> Array:
        total = np.zeros(len(codes))
        if boxes is not None:
            means, sds = np.array([belief.predict(codes) for belief in objectives]).swapaxes(0, 1)
            total += log_volume_improvement(means, doubt * sds, *boxes)
        for belief, threshold in zip(hurdles, thresholds, strict=True):
            mean, sd = belief.predict(codes)
            total += log_ndtr((threshold - mean) / sd) + exploring * np.log(sd)
        return total

    return worth


def _open_boxes(beliefs: Beliefs, evidence: Evidence) -> tuple[Array, Array]:
    """Where an outcome would be a gain. The models judge what is attained, to discount luck and count pending runs."""
    hopeful = np.ones(len(evidence.pending), bool)
    for belief in beliefs.limits if len(hopeful) else []:
        hopeful &= belief.predict(evidence.pending)[0] <= belief.warp(0.0)
    leaders = evidence.ranking[: max(evidence.front.sum(), min(evidence.feasible.sum(), MAX_BOXES))]
    codes = np.vstack([evidence.codes[leaders], evidence.pending[hopeful]])
    attained = np.column_stack([belief.predict(codes)[0] for belief in beliefs.objectives.values()])
    if attained.shape[1] == 1:
        return np.full((1, 1), -np.inf), attained.min(keepdims=True)
    reference = pareto.reference_point(attained)
    lower, upper = pareto.open_boxes(attained, reference)
    volumes = (upper - np.maximum(lower, 2 * attained.min(axis=0) - reference)).prod(axis=1)
    kept = np.argsort(volumes)[-MAX_BOXES:]
    return lower[kept], upper[kept]
