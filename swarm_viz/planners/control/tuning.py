"""The two sets of settings between which the control swarm chooses."""

from typing import NamedTuple


class Temper(NamedTuple):
    """How daring a swarm is.

    Attributes:
        horizon: For how many steps ahead a reward counts, as `1 / (1 - discount)`.
        noise: The largest standard deviation of the noise on an effort.
        thrifty_noise: What takes its place when the budget affords few walkers.
        smooth_share: The share of the walkers whose noise changes slowly.
        eager_share: The share of the walkers that clone in every epoch.
        curiosity: The exponent of the distance in the virtual reward.
        planned_share: The share of the budget that sizes the swarm; the rest is for rewinds.
        spare_horizons: How far past the episode's end that share must reach, for late rewinds.
    """

    horizon: float
    noise: float
    thrifty_noise: float
    smooth_share: float
    eager_share: float
    curiosity: float
    planned_share: float
    spare_horizons: float


BOLD = Temper(
    horizon=300,
    noise=0.7,
    thrifty_noise=0.7,
    smooth_share=0.3,
    eager_share=0.3,
    curiosity=0.3,
    planned_share=1,
    spare_horizons=0,
)
# Where walkers can fall, a daring swarm follows its fastest into falls that were certain long ago.
CAREFUL = Temper(
    horizon=67,
    noise=0.45,
    thrifty_noise=0.18,
    smooth_share=0,
    eager_share=0.15,
    curiosity=0,
    planned_share=0.3,
    spare_horizons=3,
)
