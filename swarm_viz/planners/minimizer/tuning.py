"""The numbers that the minimizer's rules depend on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """The constants of `Minimizer` and its strategies. "Per dim" means for each free coordinate."""

    # Which strategies take part. Beyond these limits, their own arithmetic would take far longer
    # than most functions.
    max_descent_dims: int = 1_000
    max_cma_dims: int = 100
    max_cma_walkers: int = 1_000

    # Each strategy's share of the evaluations.
    descent_share: float = 0.1
    sweep_share: float = 0.1
    cma_share: float = 0.65
    evolution_share: float = 0.15

    # Turns.
    turn_moves_per_dim: int = 50
    max_first_turn: int = 5_000
    turns_per_search: int = 10  # Later, a turn is the evaluations so far divided by this.
    descent_turn_factor: int = 3  # A descent's turn is longer: its last steps gain the most digits.
    gain_discount: float = 0.25  # What a turn costs its strategy if it finds a new best point.
    min_gain: float = 1e-9  # A point is a new best one if it gains this share of the value.
    evolution_debt_per_dim: int = 500  # Evolution starts late, as it only pays in the end.

    # Polishing.
    polish_growth: float = 1.5  # Polish again when the evaluations have grown by this factor.
    last_polish_at: float = 0.9  # With polish=True, also do so at this share of the budget.

    # Attempts.
    max_walkers: int = 512  # No swarm grows beyond this by itself.
    settled_spread: float = 1e-12  # A gain or a spread below this share of the value is rounding.

    # Descents. Steps are shares of the box.
    max_gradients: int = 500
    max_slsqp_dims: int = 100  # SLSQP keeps a full Hessian, so its steps cost the cube of this.
    first_step: float = 0.1
    first_fine_step: float = 1e-5
    gradient_growth: float = 1.5  # Each epoch multiplies a descent's gradients by about this.
    stall_steps: int = 3  # A descent ends when so many steps gain nothing,
    stall_evaluations: int = 16  # or need more evaluations than this, as at a kink or in noise.

    # Coordinate search.
    shortest_sweep_step: float = 0.01  # As a share of the box.
    sweep_patience_per_dim: int = 30  # It has settled after so many moves without a gain.

    # CMA-ES.
    cma_sigma: float = 0.15  # The first standard deviation, as a share of the box.
    hopeless_spread: float = 3e-3  # A swarm whose spread is this share of its lag won't catch up.
    cma_patience_generations: int = 20  # It has settled after so many generations without a gain,
    cma_patience_per_dim: int = 30  # and so many moves more.

    # Evolution.
    evolution_walkers: int = 30  # In the first attempt.
    evolution_patience: int = 400  # It has settled after so many epochs without a gain.

    # Stopping.
    hopeless_frames: int = 10_000  # The search ends after so many without one finite value.
    min_wait_per_dim: int = 100  # With `tol`, the search waits at least so many evaluations for a
    min_wait_per_walker: int = 20  # gain, by whichever of the two counts is larger.
