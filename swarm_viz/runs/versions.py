"""The versions of the libraries that a result depends on."""

import platform
from contextlib import suppress
from functools import cache
from importlib import metadata

from swarm_viz.version import __version__

_LIBRARIES = ("numpy", "ale-py", "gymnasium", "minigrid", "mujoco", "box2d", "griddly")


@cache
def _installed() -> dict[str, str]:
    versions = {"swarm_viz": __version__, "python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions


def library_versions() -> dict[str, str]:
    """Return the version of swarm_viz, of Python and of each simulator library that is here."""
    return dict(_installed())
