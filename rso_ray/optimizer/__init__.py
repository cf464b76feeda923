"""The optimizer: select → Kriging → infill → refill, from the runs so far to the next design."""

from rso_ray.optimizer.methods import METHODS, Method
from rso_ray.optimizer.model import Model, Sample
from rso_ray.optimizer.optimizer import Optimizer, Proposal, Recommendation

__all__ = ["METHODS", "Method", "Model", "Optimizer", "Proposal", "Recommendation", "Sample"]
