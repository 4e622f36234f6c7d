"""Which rules made a result: a short digest for each planner, as in "FrugalSwarm:2b28a3".

A digest covers the version and the tuning of the planner and of all its parts. A result's rules
are those of its planners, separated by spaces. Running this module prints today's.
"""

import sys
from functools import cache
from typing import NamedTuple

import pandas as pd

import swarm_viz as sv
from swarm_viz.runs.identity import fingerprint_of
from tests.support.golden import rules_digest

# By planner, examples that between them have every part that the benchmarks give it.
EXAMPLES = {
    "FrugalSwarm": lambda: [sv.FrugalSwarm("Pong")],
    "ControlSwarm": lambda: [sv.ControlSwarm("Pendulum-v1")],
    "Swarm": lambda: [
        sv.Swarm("Pong"),
        sv.Swarm("CartPole-v1", sv.DiscreteUniform(critic=sv.UniformDt(1, 2))),
        sv.Swarm(sv.Sphere(2), sv.NormalContinuous),
    ],
    "Minimizer": lambda: [sv.Minimizer(sv.Sphere(2))],
    "RandomShooting": lambda: [sv.RandomShooting("Pong")],
    "UCT": lambda: [sv.UCT("Pong")],
    "RolloutIW": lambda: [sv.RolloutIW("Pong")],
    "MPPI": lambda: [sv.MPPI("Pendulum-v1")],
    "CEM": lambda: [sv.CEM("Pendulum-v1")],
    "Controller": lambda: [sv.Controller("Pendulum-v1"), sv.Controller("FrozenLake-v1")],
    "DistributedSwarm": lambda: [sv.DistributedSwarm(lambda: sv.Swarm("CartPole-v1"), 2)],
}


class Stamp(NamedTuple):
    """The rules that made a table, and the command that measures it again."""

    rules: str
    command: str


def todays_rules(*planners):
    """Return the rules of a result that these planners make now."""
    return " ".join(_rules_of(planner) for planner in planners)


@cache
def _rules_of(planner):
    fingerprints = [fingerprint_of(example) for example in EXAMPLES[planner]()]
    return f"{planner}:{rules_digest(*fingerprints)}"


def changed_planners(rules):
    """Return the planners whose rules are no longer these. A result with any is stale."""
    changed = set()
    for each in rules.split():
        planner = each.partition(":")[0]
        if each != todays_rules(planner):
            changed.add(planner)
    return sorted(changed)


def is_stale(rows):
    """Mark the stale rows of a file of results. Those of other libraries have no rules."""
    return rows["rules"].fillna("").map(changed_planners).astype(bool)


def current_rows(file, columns=()):
    """Return the rows of a CSV file, which need not exist, that today's rules have made."""
    if not file.exists():
        return pd.DataFrame(columns=[*columns, "rules"])
    rows = pd.read_csv(file)
    return rows[~is_stale(rows)]


def stamp_now(*planners):
    """Return the stamp of what the running benchmark has just measured with these planners."""
    return Stamp(todays_rules(*planners), running_command())


def stamp_of_rows(rows):
    """Return the stamp of a table that the running benchmark makes from rows that it has kept."""
    rules = {each for cell in rows["rules"].dropna() for each in cell.split()}
    return Stamp(" ".join(sorted(rules)), running_command())


def running_command():
    return f"python -m {sys.modules['__main__'].__spec__.name}"


if __name__ == "__main__":
    print(todays_rules(*EXAMPLES))
