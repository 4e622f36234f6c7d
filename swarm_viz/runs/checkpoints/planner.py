"""What checkpoints need of a planner."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from swarm_viz.runs.options import Options
from swarm_viz.runs.run_data import RunData
from swarm_viz.runs.tables import History
from swarm_viz.swarm.reports import StopReason
from swarm_viz.swarm.search import Search
from swarm_viz.tasks.environment import Environment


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
    def start_search(self, *, earlier: RunData | None = None) -> None: ...
    def reason_to_stop(self) -> StopReason | None: ...
    def result(self) -> RunData: ...
    def get_state(self) -> dict[str, Any]: ...
    def set_state(self, state: Mapping[str, Any]) -> None: ...
