"""The algorithm: Fractal Monte Carlo, and the loop that runs any planner.

It needs NumPy, and nothing else of swarm_viz. One epoch of the wave takes an hour to read:

1. `wave`: the published algorithm, in four phases.
2. `walkers` and `balance`: how walkers are compared and copied, and the maths of that.
3. `population`, and the docstrings of `states`: walkers, as arrays with a row each.
4. `algorithm`, `loop` and `observer`: what a planner writes, what runs it, and who hears of it.
5. `world`, and `move` and `_play` in `search`: what a task must do, and how a move is played.
6. `add`, `path` and `prune` in `tree`: who descends from whom.

Look the rest up when a question arises:

| Question | Modules |
| --- | --- |
| Which line is the result? | `standings`, `scoring` |
| When is a move cut short, and when does a search end? | `holds`, `limits` |
| What does an epoch tell those who watch? | `reports`, `outcomes`, `decisions` |
| How are users' own quantities measured? | `quantities` |
| What does a checkpoint hold? | `stateful`, `stored` |
| How are mistakes explained? | `checks`, `guards` |

These words are easy to mix up:

| Word | Meaning |
| --- | --- |
| reward | What a task pays for a move, perhaps clipped. Walkers are compared by `cum_rewards` |
| points | The same without clipping. A line's `score`, and `best_reward`, are their sum |
| merit | A reward or a score, signed so that higher is better also when minimising |
| virtual reward | A walker's reward and its distance from others, combined |
| dead, `oobs` | It cannot go on, be that because it has lost, won or left the domain |
"""
