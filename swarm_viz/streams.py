"""Streams of rows and pictures."""

from swarm_viz.view.streams.feed import Feed
from swarm_viz.view.streams.rows import frame_pipe, row_stream

__all__ = ["Feed", "frame_pipe", "row_stream"]
