"""Where each game's score rolls over, which ALE reports as a huge loss.

The sizes follow from how ALE reads each score: see `src/ale/games/supported` in the Arcade Learning
Environment (Bellemare et al., 2013), as of ale-py 0.12.1.
"""

# Every other game has six digits, or stops before its score can roll over, or ALE sees to it.
_USUAL = (1_000_000,)
_ROLL_OVERS = {
    **dict.fromkeys(("flag_capture", "ice_hockey"), (100,)),
    **dict.fromkeys(("casino", "frogger", "keystone_kapers", "king_kong", "tutankham"), (10_000,)),
    **dict.fromkeys(("carnival", "mr_do", "turmoil"), (100_000,)),
    "atlantis": (100_000_000,),
    "breakout": (1_000,),
    "entombed": (256,),
    "laser_gates": (1_660_000, 60_000),  # ALE reads its binary top byte as two decimal digits.
    "robotank": (256 * 12,),
    "solaris": (10_000_000,),
    "wizard_of_wor": (200_000,),
}


def without_roll_over(game: str, loss: int) -> int:
    """Return what a negative reward of ALE stands for: itself, or a gain."""
    for size in _ROLL_OVERS.get(game.lower(), _USUAL):  # A variant's file may be in capitals.
        if 2 * loss < -size:  # No game takes this many points at once.
            return loss + size
    return loss
