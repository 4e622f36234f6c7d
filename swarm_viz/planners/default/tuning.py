"""Every number that the default planner's rules depend on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SharedTuning:
    """The numbers of the rules that `ControlSwarm` shares with the default planner."""

    # The size of the swarm.

    usual_walkers: int = 16
    """Its size while the budget or the episode's length is unknown."""
    min_walkers: int = 10
    max_walkers: int = 256

    # Comparing walkers: `NearestBetterWalkers`.

    reward_power: float = 3.0
    """The exponent of the reward. It is high, as a small swarm cannot afford to lose its best."""
    max_rivals: int = 48
    """A walker's distance is to the nearest of this many that rank just above it."""
    max_pairs: int = 50_000
    """A large swarm has fewer rivals, so that about this many distances are measured."""
    max_features: int = 256
    """Larger observations are summed in this many blocks."""

    # Going back in time: `Route`.

    first_rewind: int = 4
    """The moves that are undone after the first failure at an obstacle."""
    rewind_growth: float = 1.5
    """Each further failure there undoes this many times more."""
    rewind_growth_with_lives: float = 2
    """It is higher in a game with lives, as a life is often lost long after the fatal move."""
    rewind_spread: tuple[float, float] = (0.7, 1.3)
    """The range of a random factor on each rewind."""
    deepest_rewind: int = 160
    """An attempt ends when saving its game would take a rewind of more moves."""
    obstacle_moves: int = 5
    """Failures within this many moves of each other count as one obstacle."""
    waypoints_per_octave: int = 4
    """How many waypoints are kept between an age and twice that age."""
    max_waypoint_walkers: int = 32


@dataclass(frozen=True)
class FrugalTuning(SharedTuning):
    """The numbers of `FrugalSwarm`'s rules, grouped by the part that reads them.

    To add one, add its field here and read it in that part. Any change here changes the
    fingerprint of a search, so older checkpoints go on from their best line.
    """

    # Setbacks and further attempts: `FrugalSwarm`.

    rare_penalties: float = 0.2
    """Penalties count as setbacks while at most this share of all moves has one."""
    deepest_penalty_rewind: int = 40
    """A penalty is accepted when avoiding it would take a rewind of more moves."""
    replayed_share: tuple[float, float] = (0, 1.25)
    """After an attempt that gained nothing, a share in this range of the best is played again."""

    # Spending the budget: `BudgetedRoute`.

    planned_share: float = 0.9
    """The share of the remaining frames that sizes the swarm. The rest is kept for rewinds."""
    episode_parts: int = 20
    """The swarm is sized as if at least one of so many parts of the episode were still to play."""
    rewind_share: float = 0.12
    """Rewinds for penalties may undo this share of the moves played."""
    spare_moves: int = 16
    """They may undo this many more at the start."""
    retry_share: float = 0.5
    """After a lost game, this share of the remaining frames goes into reaching the loss again."""
    attempt_growth: float = 1.25
    """A further attempt sets out where it can afford this many times the usual walkers."""

    # Giving up an attempt that gains nothing: `Peak`.

    patience: int = 54_000
    """The fewest frames to play on past the peak. Rare Atari rewards can lie ten minutes apart."""
    patience_for_a_first_gain: int = 108_000
    """The usual limit of an Atari episode. Some games stop for good without ending theirs."""

    # Choosing moves: `SiblingModel`.

    persistence: float = 0.5
    """The chance that one copy of a walker repeats its last action."""
    habit_weight: float = 2.0
    """The weight of rewarded actions in the draw, beside 1 for uniform ones."""
    habit_decay: float = 0.85
    """An action's credit for a reward shrinks by this factor with each move between them."""
    credit_decay: float = 0.98
    """All earlier credit shrinks by this factor with each new reward."""
    obstacle_holds: tuple[float, float] = (1 / 3, 4 / 3)
    """The range of holds that are tried at an obstacle, as multiples of the usual one."""
    smooth_hold: int = 6
    """The longest hold, in steps, where observations are real numbers."""
    fine_hold: int = 2
    """The longest for continuous actions, once a first attempt has ended."""

    # Scoring and cloning: `FrugalWalkers`.

    distance_power: float = 1.25
    """The exponent of the distance in the virtual reward."""
    novelty_power: float = 1.25
    """The exponent of the novelty."""
    surviving_share: float = 0.75
    """The share of the swarm that stays. The rest copies it."""
    max_danger: float = 1.0
    """A walker with a higher danger is a suspect."""
    waiting_suspects: int = 2
    """How many suspects may wait in the swarm for their outcome."""
    waiting_if_all_are_suspects: int = 4
    retest_moves: int = 6
    """Only a copy shows that a suspect can act again, so one is made after this many moves."""

    # Reading observations: `Memory`.

    bins: int = 32
    """Features are rounded to about this many levels."""
    echo_share: float = 0.7
    """A feature echoes the action if that alone predicts this share of its changes."""
    trail_moves: int = 24
    """The most moves that a setback is blamed on. A death animation may last that long."""

    # `Danger`.

    survival_weight: int = 12
    """One survival of a value outweighs this many setbacks after it."""

    # `Novelty`.

    coordinates: int = 5
    """How many features are taken for coordinates."""
    small_step: int = 24
    """A coordinate moves by at most this much in a move. A random byte jumps further."""
    many_values: int = 16
    """A feature with fewer values is less likely to be a coordinate."""
    context_change_rate: float = 0.08
    """A feature is a context if it changes in less than this share of moves."""
    max_contexts: int = 48
    table_bits: int = 19
    """Visits are counted in a hash table with 2 to the power of this many slots."""
