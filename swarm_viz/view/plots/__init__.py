"""One small function per plot."""
