"""Streams of rows and pictures: the only layer that imports streamz."""

from swarm_viz.streams.feed import Feed
from swarm_viz.streams.rows import frame_pipe, row_stream

__all__ = ["Feed", "frame_pipe", "row_stream"]
