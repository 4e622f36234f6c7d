"""Every private name of another library that this package uses, where no public way exists.

Any release may rename these. So each has a test against the real library, and here a fallback or
an error that names the remedy. This module imports none of the libraries.

The layout of ALE's serialized states is private too. It has a module of its own,
`tasks/atari/serialized.py`, which checks it whenever a game is loaded.
"""

import asyncio
import json
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any, NamedTuple

# ale-py


def rom_checksums(folder: Path) -> dict[str, str]:
    """Return the MD5 of each game's ROM, from the list that ale-py keeps beside them."""
    try:
        listed = json.loads((folder / "md5.json").read_bytes())
    except FileNotFoundError:
        raise _missing("ale-py", "The folder of ROMs has no file md5.json") from None
    return {Path(file).stem: md5 for file, md5 in listed.items()}


def declare_frameskip(env: Any, frameskip: Any) -> None:
    """Note an env's frame skip where ale-py's own does. `AtariPreprocessing` refuses it without."""
    env._frameskip = frameskip


# cloudpickle

_STATE = 2
_STATE_SETTER = 5


def with_class_filler(recipe: Any, wrap: Callable[[Any], Any]) -> Any:
    """Wrap the function with which cloudpickle's recipe for a class sets its members.

    Returns:
        The new recipe; None if the class is pickled by its name, and so nothing is set.
    """
    if not isinstance(recipe, tuple) or len(recipe) <= _STATE:
        return None
    if len(recipe) <= _STATE_SETTER:
        raise _missing("cloudpickle", "The recipe for a class has no state setter")
    return *recipe[:_STATE_SETTER], wrap(recipe[_STATE_SETTER])


# Dask


class RemovedWorker(NamedTuple):
    """A worker that has left its cluster.

    Attributes:
        address: Where it was.
        tasks: The keys of the tasks and results that were lost with it.
        has_died: Whether it left without notice.
    """

    address: str
    tasks: list[Any]
    has_died: bool


def ask_scheduler(client: Any, handler: str, **arguments: Any) -> Future[Any]:
    """Call a scheduler's handler. The client's own methods wait long for one that is gone."""

    async def ask() -> Any:
        answer = await getattr(client.scheduler, handler)(**arguments)
        if answer is None:  # A scheduler only logs a call that it does not know.
            raise _missing("Dask", f"The scheduler has no handler {handler}")
        return answer

    return asyncio.run_coroutine_threadsafe(ask(), client.loop.asyncio_loop)


def removed_worker(event: Any) -> RemovedWorker | None:
    """Read one of a scheduler's events; None if it is about something else."""
    if not isinstance(event, Mapping) or event.get("action") != "remove-worker":
        return None
    try:
        tasks = [*event["processing-tasks"], *event["lost-computed-tasks"]]
        return RemovedWorker(event["worker"], tasks, has_died=not event["expected"])
    except KeyError as error:
        raise _missing("Dask", f"The event of a removed worker has no key {error}") from None


def is_cancelled(worker: Any, key: Any) -> bool:
    """Whether nobody waits any more for a task that a worker is running."""
    try:
        task = worker.state.tasks.get(key)
        return bool(task is None or task.state == "cancelled")
    except AttributeError as error:
        raise _renamed("Dask", error.obj, str(error.name)) from None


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
    return _missing(library, f"{type(owner).__name__} has no attribute {name}")


def _missing(library: str, what: str) -> RuntimeError:
    return RuntimeError(
        f"{what} in this version of {library}, and swarm_viz needs it. Update swarm_viz, or "
        f"install an earlier {library}."
    )
