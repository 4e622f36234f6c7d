"""`python -m swarm_viz` is the same as `swarm-viz`."""

import sys

from swarm_viz.cli.app import main

if __name__ == "__main__":
    sys.exit(main())
