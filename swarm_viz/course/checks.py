"""The checks of the course's exercises. Each tries an answer, and says what is wrong with it."""

from collections.abc import Callable
from typing import Any

from swarm_viz.course import chance_checks, formula_checks, search_checks
from swarm_viz.course.mistakes import MistakeError, failure
from swarm_viz.swarm.checks import choice

CHECKS: dict[str, Callable[[Any], str]] = {
    "opening": search_checks.check_opening,
    "nearest": formula_checks.check_nearest,
    "resample": chance_checks.check_resample,
    "scales": search_checks.check_scales,
    "deal": chance_checks.check_deal,
    "next_action": search_checks.check_next_action,
    "Corridor": search_checks.check_corridor,
    "VariedBeam": search_checks.check_varied_beam,
    "bonus": search_checks.check_bonus,
    "crowding": formula_checks.check_crowding,
    "interquartile_mean": formula_checks.check_interquartile_mean,
    "pump": search_checks.check_pump,
    "gaps": formula_checks.check_gaps,
}


def check(answer: Any) -> None:
    """Try the answer to an exercise, and print what is wrong with it, if anything.

    Args:
        answer: The function or class. Its name tells which exercise it answers.
    """
    name = choice("The answer's name", getattr(answer, "__name__", answer), CHECKS)
    if not callable(answer):
        raise TypeError(f"Pass the answer itself, not its name: check({name}).")
    try:
        print(f"✓ {CHECKS[name](answer)}")
    except NotImplementedError:
        print(f"Your turn: {name} is not written yet.")
    except MistakeError as mistake:
        print(f"✗ {mistake}")
    except Exception as error:
        print(f"✗ It {failure(answer, error)}")
