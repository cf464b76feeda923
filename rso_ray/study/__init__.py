"""A study: what to vary, what is wanted, what evaluates it and with which settings."""

from rso_ray.study.file import load_study, read_study
from rso_ray.study.model import Study, differences
from rso_ray.study.settings import Settings

__all__ = ["Settings", "Study", "differences", "load_study", "read_study"]
