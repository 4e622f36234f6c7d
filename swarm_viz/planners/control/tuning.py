"""Every number that the control swarm's rules depend on."""

from dataclasses import dataclass

from swarm_viz.planners.default.tuning import SharedTuning


@dataclass(frozen=True)
class RiskProfile:
    """The numbers that differ between a bold swarm and a careful one."""

    horizon: float
    """For how many steps ahead a reward counts, as `1 / (1 - discount)`."""
    noise: float
    """The largest standard deviation of the noise, in half-widths of the action box."""
    low_budget_noise: float
    """What that shrinks to when the budget affords few walkers."""
    smooth_share: float
    """The share of the walkers whose noise changes slowly."""
    eager_share: float
    """The share of the walkers that clone in every epoch."""
    distance_power: float
    """The exponent of the distance in the virtual reward."""
    planned_share: float
    """The share of the remaining frames that sizes the swarm. The rest is kept for rewinds."""
    spare_horizons: float
    """How far past the episode's end that share must reach, for late rewinds."""


@dataclass(frozen=True)
class ControlTuning(SharedTuning):
    """The numbers of `ControlSwarm`'s rules, grouped by the part that reads them.

    To add one, add its field here and read it in that part. Any change here changes the
    fingerprint of a search, so older checkpoints go on from their best line.
    """

    # Risk and further attempts: `ControlSwarm`.

    bold: RiskProfile = RiskProfile(
        horizon=300,
        noise=0.7,
        low_budget_noise=0.7,
        smooth_share=0.3,
        eager_share=0.3,
        distance_power=0.3,
        planned_share=1,
        spare_horizons=0,
    )
    """How a search begins."""
    careful: RiskProfile = RiskProfile(
        horizon=67,
        noise=0.45,
        low_budget_noise=0.18,
        smooth_share=0,
        eager_share=0.15,
        distance_power=0,
        planned_share=0.3,
        spare_horizons=3,
    )
    """Where walkers can fall, a bold swarm follows its fastest into falls that were certain."""
    horizons_per_episode: int = 5
    """A short episode has a shorter horizon, so that it lasts this many."""
    least_caution: float = 0.3
    """A fall costs `caution` horizons of the usual reward."""
    most_caution: float = 20.0
    caution_rise: float = 1.4
    """The factor on the caution each time that all walkers fall."""
    caution_decay: float = 0.99
    """The factor on it in each epoch."""
    recent_epochs: int = 100
    """About how many epochs the usual reward is averaged over."""
    branch_walkers: int = 60
    """A branch off the best line is as long as so many walkers can afford."""
    branch_horizons: float = 2.25
    """It is at least this long."""

    # Spending the budget: `Attempts`.

    usual_walkers: int = 24
    """The size while the budget or the episode's length is unknown, and a rehearsal's least."""
    full_noise_walkers: int = 48
    """A budget that affords fewer cannot pay for the falls of the full noise."""
    rehearsal_steps: int = 500
    """The most of the episode that a rehearsal plays."""
    rehearsal_share: float = 0.07
    """The share of the budget that sizes one rehearsal."""
    final_share: float = 0.6
    """No rehearsal begins that would leave much less of the budget than this."""

    # Choosing moves: `GuidedNoise`.

    smoothness: float = 0.7
    """The correlation between a smooth walker's noise in one move and the next."""
    moves_per_second: int = 40
    """This sets the hold, from the task's own speed."""
    shortest_hold: int = 2
    longest_hold: int = 8

    # Cloning: `ControlWalkers`.

    elite_share: float = 0.1
    """The share of the swarm that the others copy."""
    slowest_clone_rate: float = 0.02
    """The chance that the last walker clones in an epoch."""

    # Learning: `Foresight`.

    kept_moves: int = 6_000
    """The value is learnt from so many of the latest moves."""
    imitated_moves: int = 4_000
    """The policy is learnt from so many."""
    new_share: float = 0.02
    """Training is due when the new moves are this share of all so far, within the next two."""
    fewest_new: int = 50
    most_new: int = 400
    batch_size: int = 128
    value_steps: int = 40
    """The gradient steps of one training."""
    policy_steps: int = 10
    value_learning_rate: float = 3e-3
    policy_learning_rate: float = 1.5e-3
    td_lambda: float = 0.9
    td_moves: int = 12
    """Where the sum of TD(lambda) is cut off."""
    inverse_temperature: float = 1.5
    """How strongly the policy favours the moves with a high advantage."""
    max_weight: float = 20.0
    """The most that one move weighs in that."""
    tolerated_harm: float = 0.3
    """The noise shrinks while its size and a move's TD error correlate below minus this."""
    noise_rate: float = 0.4
    """How fast it shrinks and grows."""
    least_noise: float = 0.02
    """The least that it shrinks to, as a share of its largest size."""

    # `Network`.

    hidden_units: int = 64
    """In each of the two hidden layers."""
    momentum: float = 0.9
    """Adam's first beta."""
    squares_momentum: float = 0.99
    """Adam's second beta."""
