"""Every private name of another library that this package uses, where no public way exists.

Any release may rename these. So each has a test against the real library, and here a fallback or
an error that names the remedy. This module imports none of the libraries.
"""

from collections.abc import Callable
from typing import Any

# Gymnasium

# Snapshots must set this counter of a `TimeLimit`. They raise SimulatorError if it is missing.
ELAPSED_STEPS = "_elapsed_steps"
# These never change in an episode. Under other names they would only make snapshots larger.
CONSTRUCTION_RECORDS = ("_saved_kwargs", "_cached_spec", "_ezpickle_kwargs")
# Nor do these bear on the play. Under other names, two equal envs would only seem to differ.
OTHER_RECORDS = ("_ezpickle_args", "_np_random_seed")


def has_counted_steps(time_limit: Any) -> bool:
    """Whether a `TimeLimit` has been stepped since its reset. False if that cannot be told."""
    return bool(vars(time_limit).get(ELAPSED_STEPS))


def step_limit(time_limit: Any) -> int:
    """Return a `TimeLimit`'s number of steps. Its public `spec` is None on an unregistered env."""
    limit = vars(time_limit).get("_max_episode_steps")
    if limit is None and time_limit.spec is not None:
        limit = time_limit.spec.max_episode_steps
    if limit is None:
        raise _renamed("Gymnasium", time_limit, "_max_episode_steps")
    return int(limit)


def wrapper_arguments(wrapper: Any) -> dict[str, Any]:
    """Return the keywords that a wrapper was made with, which `spec` lacks for a `TimeLimit`."""
    if "_saved_kwargs" not in vars(wrapper):
        raise _renamed("Gymnasium", wrapper, "_saved_kwargs")
    return dict(wrapper._saved_kwargs)


def env_arguments(env: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Return the arguments and the keywords that an `EzPickle` env was made with."""
    for name in ("_ezpickle_args", "_ezpickle_kwargs"):
        if name not in vars(env):
            raise _renamed("Gymnasium", env, name)
    return env._ezpickle_args, env._ezpickle_kwargs


def has_generator(env: Any) -> bool:
    """Whether an unwrapped env has a random generator yet. Reading `np_random` would make one."""
    if not hasattr(env, "_np_random"):
        raise _renamed("Gymnasium", env, "_np_random")
    return env._np_random is not None


def seed_of(env: Any) -> int | None:
    """Return the last seed of an unwrapped env, if known. Reading `np_random_seed` may reseed."""
    seed = vars(env).get("_np_random_seed")
    return seed if seed is not None and seed >= 0 else None


def ends_when_unhealthy(env: Any) -> bool:
    """Whether a MuJoCo env that has `is_healthy` ends its episode by it, as it does by default."""
    return bool(vars(env).get("_terminate_when_unhealthy", True))


def last_atari_picture(preprocessing: Any) -> Any:
    """Return what an `AtariPreprocessing` last showed; None if it cannot be asked."""
    return getattr(preprocessing, "_get_obs", lambda: None)()


def fields_without_viewers(renderer: Any) -> dict[str, Any]:
    """Return a `MujocoRenderer`'s attributes without its viewers, which hold OpenGL contexts."""
    if "_viewers" not in vars(renderer):
        raise _renamed("Gymnasium", renderer, "_viewers")
    return {**vars(renderer), "viewer": None, "_viewers": {}}


# HoloViews


def unsubscribe(stream: Any, subscriber: Callable[..., None]) -> None:
    """Drop one subscriber of a stream. If that cannot be done, it stays.

    The public `clear` drops all, and `subscribers` does not tell the precedences to add the others
    back with.
    """
    try:
        kept = [
            (precedence, each) for precedence, each in stream._subscribers if each != subscriber
        ]
    except (AttributeError, TypeError, ValueError):
        return
    stream._subscribers = kept


def is_loaded(extension: Any) -> bool:
    """Whether `hv.extension`, which is the argument, has set up a notebook. False if unknown."""
    return bool(getattr(extension, "_loaded", False))


# Panel


def is_on_a_page(component: Any) -> bool:
    """Whether any page shows a component. True if unknown, so that its search goes on."""
    return bool(getattr(component, "_models", True))


# streamz


def brings_new_rows(stream: Any) -> bool:
    """Whether each batch of a streaming collection adds to the last, and does not replace it."""
    if not hasattr(stream, "_stream_type"):
        raise _renamed("streamz", stream, "_stream_type")
    return bool(stream._stream_type == "streaming")


def _renamed(library: str, owner: Any, name: str) -> RuntimeError:
    return RuntimeError(
        f"{type(owner).__name__} has no attribute {name} in this version of {library}, and "
        f"swarm_viz needs it. Update swarm_viz, or install an earlier {library}."
    )
