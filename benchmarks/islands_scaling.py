"""What an exchange costs the coordinator, for 2, 8 and 32 islands of the 67-walker wave.

The time is this process's CPU time, so it includes Dask's client and scheduler. The bytes are the
pickled orders and the packed answers. Exchanges are short here, which leaves both nearly unchanged.
"""

import time

import cloudpickle

import swarm_viz as sv
from benchmarks.report import Figure, record
from benchmarks.rules import stamp_now
from benchmarks.scores import classic_wave
from swarm_viz.planners.islands.planner import EXCHANGE_FRAMES
from tests.support.cluster import local_client

SIZES = (2, 8, 32)
WARM_UP, ISLAND_EXCHANGES = 2, 96  # Every size is measured over the same amount of work.


class Metered(sv.DistributedSwarm):
    """Counts the bytes to and from the islands."""

    bytes_so_far = 0

    def _start_workers(self):
        super()._start_workers()
        as_completed = self._executor.as_completed

        def metered(function, tasks):
            self.bytes_so_far += sum(len(cloudpickle.dumps((function, task))) for task in tasks)
            for index, answer in as_completed(function, tasks):
                self.bytes_so_far += sum(map(len, answer))
                yield index, answer

        self._executor.as_completed = metered


def per_exchange(n_swarms, client):
    measured = ISLAND_EXCHANGES // n_swarms
    options = {"seed": 0, "exchange_epochs": 3, "max_epochs": WARM_UP + measured}
    swarm = Metered(lambda: classic_wave("Boxing"), n_swarms, client=client, **options)
    marks = [(time.process_time(), swarm.bytes_so_far) for _ in swarm]
    return [
        (end - start) / measured for start, end in zip(marks[WARM_UP - 1], marks[-1], strict=True)
    ]


def seconds_between_exchanges():
    swarm = classic_wave("Boxing", max_frames=EXCHANGE_FRAMES, workers=1, seed=0)
    started = time.process_time()
    swarm.run()
    return time.process_time() - started


if __name__ == "__main__":
    with local_client(2) as client:
        costs = {n: per_exchange(n, client) for n in SIZES}
    few, many = SIZES[0], SIZES[-1]
    figures = []
    for index, (what, scale, unit) in enumerate([("time", 1e3, "ms"), ("bytes", 1e-3, "kB")]):
        what = f"Coordinator's {what} per exchange"
        figures += [Figure(f"{what}, {n} islands", costs[n][index] * scale, unit) for n in SIZES]
        growth = costs[many][index] / costs[few][index]
        figures.append(Figure(f"{what}, {many} islands over {few}", growth, "x"))
    saturation = seconds_between_exchanges() / (costs[many][0] / many)
    what = "Estimate, not measured: the coordinator works as long as each island at"
    record(
        "islands_scaling",
        [*figures, Figure(what, saturation, "islands")],
        stamp_now("DistributedSwarm", "Swarm"),
    )
