"""Watch swarm planners (Fractal Monte Carlo) search, live, in Jupyter.

Start with `watch` or `plan`. Names load on first use, so scripts and workers start fast;
`__init__.pyi` lists them.
"""

import sys

import lazy_loader

from swarm_viz.old_pickles import OldModuleFinder
from swarm_viz.version import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

sys.meta_path.append(OldModuleFinder())
