"""Tables of runs: earlier results coming in, and histories going out."""

from rso_ray.tables.export import write_csv, write_parquet
from rso_ray.tables.history import History, read_history

__all__ = ["History", "read_history", "write_csv", "write_parquet"]
