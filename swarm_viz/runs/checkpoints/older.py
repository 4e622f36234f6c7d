"""The fingerprint of a checkpoint from before files had one."""

from typing import Any

from swarm_viz.runs.fingerprint import RULES, Fingerprint
from swarm_viz.runs.options import GIVEN_ONLY
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.specs import with_id_caps

PLANNERS = (
    *("Swarm", "FrugalSwarm", "StepSwarm", "StepToBest", "Minimizer", "DistributedSwarm"),
    *("RandomShooting", "UCT", "RolloutIW"),
)
# The constants that wrote searches of version 1. Every part had version 1. Never edit these.
_CONSTANTS: dict[str, list[float]] = {
    "CMAES": [4096],
    "DifferentialEvolution": [0.1],
    "DistributedSwarm": [10000, 20, 3],
    "FrugalSwarm": [4, 7, 10, 0.2, 6],
    "FrugalWalkers": [0.6, 3, 2, 48, 50000, 3.0, 2.0, 1.0, 2.0],
    "Lookahead": [1000000000.0, 1e-06],
    "Memory": [256, 32, 12, 131072, 250, 0.7, 10],
    "Minimizer": [400, 1e-12, 0.9, 10000, 50],
    "OneHotGroups": [100, 100000],
    "OnlinePlanner": [15, 50.0, 0.99, 10, 200],
    "RandomShooting": [10],
    "RolloutIW": [1024, 10],
    "Route": [16, 10, 256, 0.9, 4, 1.5, 5, 4, 32],
    "SiblingModel": [0.5, 1 / 3, 4 / 3, 6, 2, 1.0, 0.85],
    "SwarmBase": [67],
    "TreeSearch": [100, 4, 4],
    "UCT": [0.5, 6],
    "VisitCountCritic": [1000000, 20],
}


def fingerprint_in(saved: dict[str, Any], present: Fingerprint, env: Environment) -> Fingerprint:
    """Return what a saved search of version 1 or 2 states of its task, rules and settings.

    It holds no digests of users' code and data, so a replay of its moves has to vouch for those.
    """
    stated, later = (_settings(saved[part], present, env) for part in ("identity", "present"))
    if saved["version"] == 1:
        tags = [name.removeprefix(RULES) for name in present.stated if name.startswith(RULES)]
        rules = {tag: [1, *_CONSTANTS.get(tag, [])] for tag in tags}
        # It says nothing of the own arguments of users' classes either.
        unrecorded = {
            name: value
            for name, value in present.stated.items()
            if "." not in name.removeprefix("swarm.") and name not in GIVEN_ONLY
        }
        stated = unrecorded | stated
    else:
        rules = saved["rules"]
    return Fingerprint(stated | {RULES + tag: rule for tag, rule in rules.items()}, {}, later)


def _settings(recorded: dict[str, Any], present: Fingerprint, env: Environment) -> dict[str, Any]:
    """Return settings under today's names. A task's actions and bounds stood as texts then."""
    settings = with_id_caps(recorded, present.stated)
    texts = {"env.actions": str(env.action_space), "env.bounds": repr(getattr(env, "bounds", None))}
    for name, text in texts.items():
        if settings.get(name) == text:
            settings[name] = present.stated.get(name)
    if env.spec() is None:  # Only what a user's task does counts.
        settings.pop("env.name", None)
    return settings
