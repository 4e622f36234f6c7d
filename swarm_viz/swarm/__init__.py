"""The algorithm: Fractal Monte Carlo, and the loop that runs any planner.

It needs NumPy, and nothing else of swarm_viz. Read it in this order:

| Module | What it holds |
| --- | --- |
| `wave` | The published algorithm: an epoch in four phases |
| `walkers`, `balance` | How walkers are compared and copied, and the maths of that |
| `population`, `states` | Walkers, as arrays with one row each |
| `loop` | Plays epochs until there is a reason to stop, and tells its `observer`s |
| `algorithm`, `world` | What the loop asks of a planner, and what a search asks of a task |
| `search`, `holds` | Moves walkers within the `limits`, and counts every frame |
| `tree`, `standings`, `scoring` | Who descends from whom, and which line is the best |
| `reports`, `outcomes`, `decisions` | What an epoch tells those who watch it |

The rest can wait: `quantities` measures what users track, `checks` and `guards` explain
mistakes, and `stateful` and `stored` say what a checkpoint holds.
"""
