"""One small function per plot, each giving a HoloViews object."""
