"""Checks of the exercises whose answer is a part of a search, or makes one."""

from typing import Any

import numpy as np

from swarm_viz.api import plan
from swarm_viz.course.mistakes import Answer, MistakeError, call, expect, numbers
from swarm_viz.course.worlds import CELLS, COIN, HEIGHT, ROCK, Cave, swarm_on_the_low_hill
from swarm_viz.planners.models.policy import PolicyModel
from swarm_viz.planners.swarm import Swarm
from swarm_viz.runs.run import Run
from swarm_viz.swarm.checks import spelling
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array


def check_opening(opening: Answer) -> str:
    """Ask for two games, and for two lengths."""
    run = _try_opening(opening, "Qbert", 5)
    seeds = {_try_opening(opening, "Boxing", 1).seed for _ in range(2)}
    expect(len(seeds) == 1, "Two calls give two searches. Pass a seed.")
    return f"The first 5 seconds of Q*bert score {run.replay():.0f}, in a replay too."


def _try_opening(opening: Answer, game: str, seconds: int) -> Run:
    run: Run = call(opening, game, seconds)
    expect(isinstance(run, Run), f"It should return the Run that sv.plan gives, not {run!r:.80}.")
    expect(spelling(game) in spelling(run.name), f"It was asked for {game}, but played {run.name}.")
    frames = 60 * seconds
    cap = run.settings["max_episode_frames"]
    expect(cap == frames, f"{seconds} s are {frames} frames, but max_episode_frames is {cap}.")
    budget = run.settings["max_frames"]
    expect(
        budget == 20 * frames,
        f"For {seconds} s, max_frames should be 20 * {frames}, not {budget}.",
    )
    return run


def check_scales(scales: Answer) -> str:
    """Steer three swarms just as the lesson says."""

    def pair_for(height: float) -> list[float]:
        pair = numbers(call(scales, height), (2,), "(reward_scale, distance_scale)")
        expect((pair >= 0).all(), f"A scale is a number from 0 up, but it returns {pair}.")
        return list(pair.astype(float))

    for seed in range(3):
        swarm = swarm_on_the_low_hill(max_epochs=1500, seed=seed)
        epochs_since = 0
        for report in swarm:
            pair = pair_for(report.best_reward)
            swarm.steer(reward_scale=pair[0], distance_scale=pair[1])
            epochs_since += report.best_reward > 1.5
            if epochs_since == 50:
                break
        best = report.best_reward
        if best <= 1.5:
            expect(
                pair == pair_for(0.9),
                f"It stops exploring at the height {best!r}, which is still the low hill. Leave "
                "some room above 1.",
            )
            raise MistakeError(
                f"With seed {seed} the best height is {best:.1f}: explore more first, with a lower "
                "reward_scale and a higher distance_scale."
            )
        mean = report.mean_reward
        expect(mean > 1.5, f"It finds the hill, but the mean height is {mean:.1f}: gather there.")
    return "With each of three seeds, the swarm finds the high hill and gathers on it."


def check_next_action(next_action: Answer) -> str:
    """Put the ship down before several forks, whose open tunnels lie above and below."""
    cave = Cave()
    for start in [(14, 3), (14, 8), (44, 3), (74, 8)]:
        cave.set_state(start)
        for _ in range(17):
            place = cave.place
            action = numbers(call(next_action, place), (), "one action")
            expect(action in range(3), f"An action is 0, 1 or 2, not {action}.")
            if cave.advance(action)[2]:
                raise MistakeError(f"From {start} it crashes after {place}. {_why(place)}")
    return "Wherever it was put down, it found the open tunnel."


def _why(place: tuple[int, int]) -> str:
    column, row = place
    ahead = CELLS[max(row - 1, 0) : row + 2, column + 1]
    if (ahead == ROCK).all():
        return "That is a dead end. Search from the ship's place, and look further ahead."
    return "Another action was safe. Is it the first action of a search from the ship's place?"


def check_corridor(corridor: Answer) -> str:
    """Walk it by routes that each try one rule, and then let a planner loose in it."""
    world = corridor()
    for actions, rule in [
        ([1] * 7, "The door should stay shut for a walker without the key."),
        ([0] * 3 + [1] * 10, "3 steps left and 10 right should pay 1 and end the game."),
        ([0] * 2 + [1] * 9, "The key lies in cell 0, three steps left."),
        ([0] * 6 + [1] * 10, "Going left in cell 0 should change nothing."),
        ([1] * 10 + [0] * 10 + [1] * 10, "Going right in cell 10 should change nothing."),
        ([1] * 10 + [0] * 9 + [1] * 10, "The corridor goes on to cell 10, also without the key."),
        ([0] * 3 + [1, 0] * 20 + [1] * 10, "Back in cell 0, a walker should keep its key."),
    ]:
        _try_route(corridor(), actions, rule)
    world.restart(0)
    start = world.get_state()
    _walk(world, [0] * 3)
    with_key = world.get_state()
    _try_route(world, [1] * 10, "restart should put the key back.")
    _try_route(world, [0] * 3 + [1] * 10, "restart should put the walker back in cell 3.")
    for _ in range(2):  # A state that shares a list with the world changes as that plays on.
        world.set_state(start)
        shut = not any(_walk(world, [1] * 10))
        expect(shut, "After set_state it still has a key that it took later. Is the state a copy?")
        world.set_state(with_key)
        is_back = _walk(world, [1] * 10) == [False] * 9 + [True]
        expect(is_back, "set_state should bring back the place and the key, each time.")
    run = plan(world, max_frames=3000, reward_limit=1, seed=0, workers=1, progress=False)
    expect(run.best_reward == 1, "The planner found no way. Is the key in the observation?")
    return f"The default planner opens the door after {run.frames} steps of search."


def _try_route(world: Any, actions: list[int], rule: str) -> None:
    cell = 3
    has_key = False
    right = []
    for action in actions:
        cell = min(max(cell + 2 * action - 1, 0), 10)
        has_key = has_key or cell == 0
        right.append(has_key and cell == 10)
    expect(world.restart(0) is not None, "restart should return the first observation.")
    expect(_walk(world, actions) == right, rule)


def _walk(world: Any, actions: list[int]) -> list[bool]:
    """Return whether each step ended the game, up to the first that did."""
    ends: list[bool] = []
    for action in actions:
        step = world.advance(action)
        has_five = isinstance(step, tuple) and len(step) == 5
        expect(has_five, "advance returns (observation, reward, terminated, truncated, info).")
        _, reward, terminated, truncated, _ = step
        expect(not truncated, "The corridor has no time limit: the door sets terminated.")
        if terminated:
            expect(reward == 1, f"The step that ends the game should pay 1, not {reward}.")
            return [*ends, True]
        expect(reward == 0, f"A step pays {reward}, but does not end the game. Only the door pays.")
        ends.append(False)
    return ends


def check_varied_beam(planner: Any) -> str:
    """Hand `keep` crowds of walkers, and then see that the beam finds the best line of all."""
    beam = planner(Cave(), seed=0)
    rng = np.random.default_rng(0)
    swarm = Swarm(Cave(), n_walkers=60, max_epochs=14, seed=0, workers=1)
    crowds = [report.population.take(report.population.alive) for report in swarm]
    for crowd in [*crowds[::-1], Population.concat(crowds), crowds[0].take([0])]:
        walkers = crowd.take(rng.permutation(crowd.n))
        walkers.walkers_states.update(scores=rng.integers(0, 6, crowd.n).astype(float))
        _try_keep(beam, walkers)
    most = np.where(np.arange(HEIGHT) == HEIGHT // 2, 0, -np.inf)
    for column in CELLS.T[1:]:
        beside = np.pad(most, 1, "edge")
        most = np.maximum.reduce([beside[:-2], most, beside[2:]]) + (column == COIN)
        most[column == ROCK] = -np.inf
    run = plan(Cave(), planner=planner, max_frames=10_000, seed=0, workers=1, progress=False)
    expect(
        run.best_reward == most.max(),
        f"It scores {run.best_reward:.0f} of {most.max():.0f}. Keep the richest in every place.",
    )
    return f"It scores {run.replay():.0f} in {run.frames:,} steps, and no line scores more."


def _try_keep(beam: Any, walkers: Population) -> None:
    right = _richest_by_place(walkers)
    kept = beam.keep(walkers.take(np.arange(walkers.n)))
    expect(isinstance(kept, Population), "keep should return walkers, as walkers.take(rows) does.")
    found = _richest_by_place(kept)
    expect(kept.n == len(found), f"It keeps {kept.n} walkers, and some share a place.")
    expect(
        found.keys() == right.keys(),
        f"It drops places: the walkers are in {len(right)}, and it keeps {len(found)}. Keep one in "
        "every (column, row), however poor, and whatever the width.",
    )
    for place, score in right.items():
        expect(
            found[place] == score,
            f"At {place} it keeps the score {found[place]:g}, not {score:g}. Keep the richest.",
        )


def _richest_by_place(walkers: Population) -> dict[tuple[int, ...], float]:
    richest: dict[tuple[int, ...], float] = {}
    places = map(tuple, walkers.env_states.observs.astype(int).tolist())
    for place, score in zip(places, walkers.walkers_states.scores, strict=True):
        richest[place] = max(score, richest.get(place, score))
    return richest


def check_bonus(bonus: Answer) -> str:
    """See what it pays for, and then whether three swarms arrive with it."""

    def bonus_for(position: Array, speed: Array) -> Array:
        found = numbers(call(bonus, position, speed), position.shape, "a number for each walker")
        expect(np.isfinite(found).all(), "Some bonuses are NaN or infinite. Speeds have a sign.")
        return found.astype(float)

    # A car at rest in the valley, fast cars there, and cars at rest high on either slope.
    position = np.array([-0.52, -0.52, -0.52, -1.1, 0.3])
    rest, left, right, *slopes = bonus_for(position, np.array([0, -0.05, 0.05, 0, 0]))
    others = np.array([left, right, *slopes])
    expect((others != rest).any(), "It gives all walkers the same, which changes nothing.")
    expect((others > rest).any(), "It pays most for resting in the valley: change the sign.")
    hint = "Does speed weigh enough, beside the height?"
    if left < rest < right:
        hint = "A swing to the left is progress too, so speed should count in both directions."
    elif min(slopes) < rest < min(left, right):
        hint = "A car high on either slope should get more than one in the valley."

    def shaping(walkers: Any) -> Array:
        return bonus_for(*walkers.observs.T)

    runs = [
        Swarm("MountainCar-v0", shaping=shaping, seed=seed, workers=1).run() for seed in range(3)
    ]
    arrived = sum(run.terminated for run in runs)
    expect(arrived == 3, f"{arrived} of 3 swarms reach the flag. {hint}")
    return f"All 3 swarms reach the flag, in {[int(-run.replay()) for run in runs]} steps."


def check_pump(pump: Answer) -> str:
    """Ask for batches of actions, and then let it play five episodes alone."""
    rng = np.random.default_rng(0)
    for n in (4, 1, 50):
        observs = rng.uniform(-1, 1, (n, 6))
        actions = numbers(call(pump, observs), (n,), f"{n} actions for {n} observations")
        for action in actions:
            expect(action in range(3), f"An action is 0, 1 or 2, not {action}.")
    alone = [np.ravel(call(pump, row[None]))[0] for row in observs]
    expect(np.array_equal(alone, actions), "Each walker's action should follow from its own row.")
    expect(np.ptp(actions.astype(int)), "It always plays one action. Look at a joint's speed.")
    model = PolicyModel(pump, epsilon=0)
    runs = [Swarm("Acrobot-v1", model, n_walkers=1, seed=seed).run() for seed in range(5)]
    steps = [int(-run.best_reward) for run in runs]
    hint = "Does it push with the swing?"
    if not {0, 2} <= set(actions.tolist()):
        hint = "It pushes only one way: action 1 does nothing."
    expect(np.median(steps) < 150, f"It takes {steps} steps. {hint}")
    return f"With no search, it swings up in {steps} steps."
