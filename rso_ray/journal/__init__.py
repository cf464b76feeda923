"""The journal: a study's records on disk, and the state that they add up to."""

from rso_ray.journal.ledger import Attempt, Ledger, Run
from rso_ray.journal.segments import read_records, segment_paths
from rso_ray.journal.writer import Journal, is_running

__all__ = ["Attempt", "Journal", "Ledger", "Run", "is_running", "read_records", "segment_paths"]
