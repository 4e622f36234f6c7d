"""What checkpoints need of a planner."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from swarm_viz.core.reports import StopReason
from swarm_viz.envs.base import Environment
from swarm_viz.runs.record import Record
from swarm_viz.runs.tables import History
from swarm_viz.search.options import Options
from swarm_viz.search.search import Search


class Resumable(Protocol):
    """The part of `Planner` that is used to save and resume a search."""

    env: Environment
    options: Options
    search: Search
    history: History
    random_state: np.random.Generator
    epoch: int
    _findings: dict[str, Any]

    @property
    def settings(self) -> dict[str, Any]: ...
    def _all_settings(self) -> dict[str, Any]: ...
    def start_search(self, *, earlier: Record | None = None) -> None: ...
    def reason_to_stop(self) -> StopReason | None: ...
    def result(self) -> Record: ...
    def get_state(self) -> dict[str, Any]: ...
    def set_state(self, state: Mapping[str, Any]) -> None: ...
