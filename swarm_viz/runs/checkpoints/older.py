"""The fingerprint of a checkpoint from before files had one."""

from typing import Any

from swarm_viz.runs.fingerprint import RULES, Fingerprint
from swarm_viz.runs.options import GIVEN_ONLY
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.objects.digests import digest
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
# The version and the constants that release 2 stated, for each part that had constants. Nor these.
_RELEASE_2: dict[str, list[float]] = {
    "Adapting": [1, 0.65, 0.15, 0.003],
    "Attempts": [1, 24, 48, 500, 0.07, 0.6],
    "CEM": [1, 0.5, 1.0, 3, 8, 0.2, 0.3, 0.1],
    "CMAES": [1, 4096],
    "ControlSwarm": [
        *(1, 160, 0.3, 20.0, 1.4, 0.99, 5, 60, 2.25, 100),
        *(300, 0.7, 0.7, 0.3, 0.3, 0.3, 1, 0, 67, 0.45, 0.18, 0, 0.15, 0, 0.3, 3),
    ],
    "ControlWalkers": [1, 0.1, 0.02],
    "CoordinateSteps": [1, 0.01],
    "Danger": [1, 12],
    "Descending": [1, 0.1],
    "Descent": [1, 500, 100, 0.1, 1e-05, 16],
    "DifferentialEvolution": [1, 0.1],
    "DistributedSwarm": [1, 10000, 20, 3],
    "Evolving": [1, 0.15, 400],
    "Foresight": [
        *(1, 6000, 4000, 0.02, 50, 400, 128, 40, 10, 0.003),
        *(0.0015, 0.9, 12, 1.5, 20.0, 0.3, 0.4, 0.02),
    ],
    "FrugalSwarm": [5, 40, 160, 0.2],
    "FrugalWalkers": [5, 0.75, 1.0, 2, 4, 6, 48, 50000, 3.0, 1.25, 1.25],
    "GuidedNoise": [1, 0.7, 2, 8, 40],
    "Lookahead": [1, 1e9, 1e-06],
    "MPPI": [1, 0.5, 0.15],
    "Memory": [4, 256, 32, 0.7, 24],
    "Minimizer": [2, 0.9, 10000, 100, 20, 50],
    "Network": [1, 64, 0.9, 0.99],
    "Novelty": [1, 5, 24, 16, 0.08, 48, 19],
    "OneHotGroups": [1, 100, 100000],
    "OnlinePlanner": [1, 15, 50.0, 0.99, 10, 200],
    "Peak": [1, 54000, 108000],
    "PlanSampler": [1, 2, 1e9, 12],
    "Portfolio": [1, 50, 5000, 3, 0.25, 500, 1e-09, 1.5],
    "RandomShooting": [1, 10],
    "RolloutIW": [1, 1024, 10],
    "Route": [2, 16, 10, 256, 0.9, 4, 1.5, 2, 0.12, 16, 5, 4, 32],
    "SiblingModel": [1, 0.5, 1 / 3, 4 / 3, 6, 2, 2.0, 0.85],
    "Strategy": [1, 512, 1e-12],
    "SwarmBase": [1, 67],
    "Sweeping": [1, 0.1, 30],
    "TreeSearch": [1, 100, 4, 4],
    "UCT": [1, 0.5, 6],
    "VisitCountCritic": [1, 1000000, 20],
}
# For each tuning that holds those same constants in another order, or with those of its parts: the
# digest of `fingerprint.stated["rules.TAG"]`. After a change to the tuning it no longer matches,
# and older checkpoints go on from their best line.
_SAME_TUNING = {
    "CEM": "1fac9bb346265e9e",
    "ControlSwarm": "0ce5d10cd3203336",
    "DistributedSwarm": "290badc2469e31f9",
    "FrugalSwarm": "3256d5bb9d920cf6",
    "MPPI": "3eede03341a9dbdd",
    "Minimizer": "8111c7f619f9dbb9",
    "RandomShooting": "35bedd0682e04086",
    "RolloutIW": "5a85607c7019b950",
    "UCT": "71a1b2c1c81f8da7",
}
# Parts whose rules release 2 had inside others. Their version 1 is those rules.
_SPLIT_OFF = ("BudgetedRoute", "NearestBetterWalkers")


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
        rules = {tag: [1] for tag in _SPLIT_OFF} | saved["rules"]
    restated = {RULES + tag: _restated(tag, rule, present) for tag, rule in rules.items()}
    return Fingerprint(stated | restated, {}, later)


def _restated(tag: str, rule: list[float], present: Fingerprint) -> Any:
    """Return a part's rules as they are stated today, if they are still the same rules.

    Each part listed its own constants then. Now its planner's tuning holds them.
    """
    today = present.stated.get(RULES + tag)
    version = rule[0]
    if rule != _RELEASE_2.get(tag, [version]):
        return rule
    has_handed_them_over = today == [version]
    if has_handed_them_over or digest(today) == _SAME_TUNING.get(tag):
        return today
    return rule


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
