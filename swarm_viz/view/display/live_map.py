"""A DynamicMap that is never drawn from a stale frame."""

from typing import Any

import holoviews as hv
from holoviews.plotting.util import initialize_dynamic


# HoloViews finds some things by the name of their class, so this one keeps it.
class DynamicMap(hv.DynamicMap):  # type: ignore[misc]
    """A DynamicMap whose last frame is its present one.

    HoloViews starts a new rendering, as for `hv.save`, from the frame that was last asked for,
    however much data has come since. Maps that are derived from this one are of its class too.
    """

    @property
    def last(self) -> Any:
        """The frame for the present data. It is worked out only if that has changed."""
        return super().last if self.kdims else self[()]

    def __mul__(self, other: Any, reverse: bool = False) -> Any:
        initialize_dynamic(self)  # Without a frame, the product would be a plain DynamicMap.
        return super().__mul__(other, reverse)
