"""Runs as a Parquet file or a Minari dataset, written a batch at a time."""

import shutil
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from swarm_viz.extras import import_extra
from swarm_viz.runs.export.transitions import RunRows, TransitionRow, batches
from swarm_viz.runs.paths import PathLike, replacing, writable_file
from swarm_viz.runs.run_data import RunData
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.simulators.actions import map_parts

_NUMBERS_PER_BATCH = 2**18
_MAX_ROWS_PER_BATCH = 2048


def to_parquet(
    runs: RunData | Iterable[RunData],
    path: PathLike,
    *,
    preprocessor: Any = None,
    deepmind: bool | Mapping[str, Any] = False,
    progress: bool = True,
) -> Path:
    """Write the transitions of runs to one Parquet file. It needs the `parquet` extra.

    Args:
        runs: Runs on one task. Their `episode_id` counts from 0.
        path: The file to write.
        preprocessor: As in `Run.transitions`. Without one, observations that are not numbers,
            like dicts, are flattened.
        deepmind: As in `Run.transitions`.
        progress: Show a progress bar.
    """
    arrow = import_extra("pyarrow", "parquet", "Parquet")
    parquet = import_extra("pyarrow.parquet", "parquet", "Parquet")
    file = writable_file(path)
    writer = None
    with replacing(file) as draft, draft.open("wb") as sink:
        try:
            for index, episode in enumerate(_episodes(runs, preprocessor, deepmind)):
                for columns in _columns(episode, index, file.name, progress):
                    table = arrow.table({k: _as_arrow(arrow, v) for k, v in columns.items()})
                    writer = writer or parquet.ParquetWriter(sink, table.schema, compression="zstd")
                    writer.write_table(table)
        finally:
            if writer is not None:
                writer.close()
    return file


def to_minari(
    runs: RunData | Iterable[RunData],
    dataset_id: str,
    *,
    preprocessor: Any = None,
    deepmind: bool | Mapping[str, Any] = False,
    progress: bool = True,
) -> Path:
    """Make a local Minari dataset with an episode per run. It needs the `minari` extra.

    `minari.load_dataset(dataset_id)` opens it. The other arguments are those of `to_parquet`.

    Args:
        dataset_id: A new id, like `"pong/swarm-v0"`.

    Returns:
        The dataset's folder, which lies under `MINARI_DATASETS_PATH` or `~/.minari/datasets`.
    """
    minari = import_extra("minari", "minari", "A Minari dataset")
    import_extra("h5py", "minari", "A Minari dataset")
    folder = _minari_folder(minari, dataset_id)
    episodes = _episodes(runs, preprocessor, deepmind)
    storage = None
    try:
        for index, episode in enumerate(episodes):
            if storage is None:
                storage = _new_minari_storage(minari, dataset_id, episode)
            steps = 0
            for columns in _columns(episode, index, dataset_id, progress):
                start = columns["observation"][: 0 if steps else 1]
                part = minari.data_collector.EpisodeBuffer(
                    id=index,
                    seed=None if steps else _seed_of(episode.run),
                    observations=np.concatenate([start, columns["next_observation"]]),
                    actions=columns["action"],
                    rewards=columns["reward"],
                    terminations=columns["terminated"],
                    truncations=columns["truncated"],
                    infos={},
                )
                storage.update_episodes([part])
                steps += len(columns["t"])
            # Minari appends a batch to its episode, but records only that batch's length.
            storage.update_episode_metadata([{"total_steps": steps}], [index])
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)  # Or half a dataset would hold the id.
        raise
    return folder


def _episodes(runs: Any, preprocessor: Any, deepmind: Any) -> Iterator[RunRows]:
    listed = list(runs) if isinstance(runs, Iterable) and not isinstance(runs, str) else [runs]
    if not listed or not all(isinstance(run, RunData) for run in listed):
        raise TypeError(f"runs must be a Run or a list of at least one, got {runs!r:.80}.")
    form = None
    for run in listed:
        episode = RunRows(run, preprocessor, deepmind, as_numbers=True)
        if len(run.trajectory) == 0:
            raise ValueError(f"{run!r} has no moves, so it makes no dataset. Search for longer.")
        first = np.asarray(episode.first)
        own = f"observations of {first.dtype}{list(first.shape)} and actions {episode.action_space}"
        if (form := form or own) != own:
            raise ValueError(f"One dataset cannot hold both {form}, and {own} ({run.name}).")
        yield episode


def _columns(episode: RunRows, index: int, label: str, progress: bool) -> Iterator[dict[str, Any]]:
    first = np.asarray(episode.first)
    size = int(np.clip(_NUMBERS_PER_BATCH // max(first.size, 1), 1, _MAX_ROWS_PER_BATCH))
    for rows in batches(episode.rows(index, label, progress), size):
        columns = zip(TransitionRow._fields, zip(*rows, strict=True), strict=True)
        arrays: dict[str, Any] = {}
        for name, values in columns:
            if name.endswith("action"):
                arrays[name] = map_parts(episode.action_space, _stacked, *values)
            else:
                arrays[name] = np.array(values)
        for name in ("observation", "next_observation"):
            if first.dtype.kind != "f" and arrays[name].dtype.kind == "f":
                raise TypeError(
                    f"The observations of {episode.run.name} begin as {first.dtype} and go on as "
                    "floats. Pass a preprocessor that gives them one type."
                )
            arrays[name] = arrays[name].astype(first.dtype, copy=False)
        yield arrays


def _stacked(part: spaces.Space[Any], *actions: Any) -> Array:
    return np.array(actions, part.dtype)


def _as_arrow(arrow: Any, values: Any) -> Any:
    if isinstance(values, tuple):
        values = dict(enumerate(values))
    if isinstance(values, dict):
        fields = [_as_arrow(arrow, part) for part in values.values()]
        return arrow.StructArray.from_arrays(fields, list(map(str, values)))
    if values.ndim == 1:
        return arrow.array(values)
    rows = arrow.FixedSizeListArray.from_arrays(values.ravel(), values[0].size)
    if values.ndim == 2:
        return rows
    tensor = arrow.fixed_shape_tensor(rows.type.value_type, values.shape[1:])
    return arrow.ExtensionArray.from_storage(tensor, rows)


def _seed_of(run: RunData) -> int | None:
    """Return the seed with which a reset leads to a run's start, if Minari can hold one."""
    origin = run.task.origin
    return origin.seed if origin.state is None and origin.seed < 2**63 else None


def _minari_folder(minari: Any, dataset_id: str) -> Path:
    try:
        minari.dataset.minari_dataset.parse_dataset_id(dataset_id)
    except (ValueError, TypeError):
        raise ValueError(
            "A Minari id looks like 'pong/swarm-v0': an optional namespace of two or more "
            f"characters, a name and a version, in letters, digits, - and _; got {dataset_id!r}."
        ) from None
    folder = Path(minari.storage.get_dataset_path(dataset_id))
    if folder.exists():
        raise FileExistsError(f"The Minari dataset {dataset_id!r} exists. Choose another version.")
    return folder


def _new_minari_storage(minari: Any, dataset_id: str, episode: RunRows) -> Any:
    first = np.asarray(episode.first)
    space = episode.observation_space
    run = episode.run
    if not isinstance(space, spaces.Box | spaces.Discrete) or space.shape != first.shape:
        limits = np.iinfo(first.dtype) if first.dtype.kind in "iu" else None
        low, high = (limits.min, limits.max) if limits else (-np.inf, np.inf)
        space = spaces.Box(
            *((0, 1) if first.dtype == bool else (low, high)), first.shape, first.dtype
        )
    with warnings.catch_warnings():
        # Minari asks for an author, a link and an env, of which a run knows nothing.
        warnings.filterwarnings("ignore", r".* is (set to )?None")
        dataset = minari.create_dataset_from_buffers(
            dataset_id,
            [],
            observation_space=space,
            action_space=episode.action_space,
            algorithm_name=run.planner,
            description=f"{run.name}, planned with swarm_viz.",
            data_format="hdf5",
            jpeg_encoding=False,
        )
    return dataset.storage
