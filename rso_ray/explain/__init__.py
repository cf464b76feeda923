"""Why the best design is good: which variables matter, how sure that is, and what can change at no cost."""

from rso_ray.explain.explanation import Explanation

__all__ = ["Explanation"]
