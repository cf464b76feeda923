"""One self-contained HTML page for a study or a sweep, and its figures."""

from rso_ray.report.page import write_report

__all__ = ["write_report"]
