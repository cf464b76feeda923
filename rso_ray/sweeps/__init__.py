"""Problems × methods × repetitions as independent runs, and the statistics that compare them."""

from rso_ray.sweeps.folder import is_sweep
from rso_ray.sweeps.result import SweepResult, load_sweep

__all__ = ["SweepResult", "is_sweep", "load_sweep"]
