"""Speed, memory and score measurements. Run one with `python -m benchmarks.NAME`."""
