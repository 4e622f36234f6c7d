"""Importing what only an extra installs."""

import importlib
from types import ModuleType


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs the package {module.partition('.')[0]!r}. Install the {extra!r} "
            f'extra: run `pip install ".[{extra}]"` in a clone of swarm_viz.'
        ) from error
