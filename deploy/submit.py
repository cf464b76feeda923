"""For `ray submit`, which runs only Python scripts: `rso run`, `rso resume` or `rso sweep` on the head's cluster."""

import sys

from rso_ray.cli import main

if __name__ == "__main__":
    main([*sys.argv[1:], "--address", "auto"])
