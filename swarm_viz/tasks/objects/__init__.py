"""Reading, describing and copying users' own objects."""
