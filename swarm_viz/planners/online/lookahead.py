"""The lookahead tree of the tree-search baselines, and the loop that grows it."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from swarm_viz.planners.online.baseline import OnlinePlanner, OnlineTuning
from swarm_viz.planners.online.hints import Plan, is_allowed
from swarm_viz.swarm.decisions import Decision
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.states import Array, StatesModel
from swarm_viz.swarm.stored import stored

# In place of a child: a branch that nobody has tried, and one that a rollout is about to try.
UNTRIED = -1
PENDING = -2
KEPT = Decision("kept", "it is on the branch with the highest discounted return")
DROPPED = Decision("dropped", "another branch had a discounted return at least as high")


@dataclass(frozen=True)
class TreeTuning(OnlineTuning):
    """The numbers of a tree search.

    Attributes:
        max_depth: How deep its tree grows.
        lanes: How many rollouts run side by side.
        sampled_branches: How many moves are drawn from a node, where actions cannot be listed.
        loss: What a lost life costs. No gain makes up for it.
        survival: What a move is worth in itself, so that of equal returns the safer one wins.
    """

    max_depth: int = 100
    lanes: int = 4
    sampled_branches: int = 4
    loss: float = 1e9
    survival: float = 1e-6


@stored("Lookahead", state="branches nodes")
class Lookahead(Stateful):
    """Simulated futures of a root, which is node 0. A parent comes before its children.

    Attributes:
        nodes: A walker per node. Its `walkers_states` also hold `parent`, `depth`, `gain` and
            `lost` of the move that led to it, `children` (a node or `UNTRIED` per branch), and
            `visits` and `returns` for UCT.
    """

    def __init__(self, root: Population, branches: int) -> None:
        self.branches = branches
        self.nodes = self._as_nodes(root.take([0]), parent=0, depth=0, gain=0.0, lost=False)

    def __getitem__(self, field: str) -> Array:
        return self.nodes.walkers_states[field]

    def add(
        self, parents: Array, branches: Array, moved: Population, gain: Array, lost: Array
    ) -> Array:
        """Hang each moved walker on a branch of its parent, and return the new nodes."""
        new = np.arange(self.nodes.n, self.nodes.n + moved.n)
        self["children"][parents, branches] = new
        depth = self["depth"][parents] + 1
        leaves = self._as_nodes(moved, parent=parents, depth=depth, gain=gain, lost=lost)
        self.nodes = Population.concat([self.nodes, leaves])
        return new

    def best_child(self, tuning: TreeTuning, random_state: np.random.Generator) -> int:
        """Return the child of the root that leads to the highest discounted return."""
        gains = (self["gain"] - tuning.loss * self["lost"] + tuning.survival).tolist()
        futures: list[float | None] = [None] * len(gains)
        values = np.zeros(len(gains))
        parents = self["parent"].tolist()
        for node in range(len(gains) - 1, 0, -1):  # Children come before their parents then.
            value = gains[node] + tuning.discount * (futures[node] or 0.0)
            values[node] = value
            parent = parents[node]
            known = futures[parent]
            futures[parent] = value if known is None else max(known, value)
        children = random_state.permutation(self["children"][0])
        children = children[children >= 0]
        return int(children[values[children].argmax()])

    def below(self, child: int) -> Array:
        """Return a mask over the nodes: true for a child of the root, and all that follow it."""
        is_below = [False] * self.nodes.n
        is_below[child] = True
        parents = self["parent"].tolist()
        for node in range(child + 1, self.nodes.n):
            is_below[node] = is_below[parents[node]]
        return np.array(is_below)

    def descend(self, kept: Array) -> None:
        """Keep only what is `below` a child of the root, which becomes the new root."""
        new_index = np.maximum(np.cumsum(kept) - 1, 0)
        self.nodes = self.nodes.take(np.flatnonzero(kept))
        children = self["children"]
        self.nodes.walkers_states.update(
            parent=new_index[self["parent"]],
            depth=self["depth"] - 1,
            children=np.where(children >= 0, new_index[children], UNTRIED),
        )

    def _as_nodes(self, walkers: Population, **fields: object) -> Population:
        states = walkers.walkers_states.copy().update(
            children=np.full((walkers.n, self.branches), UNTRIED), visits=0, returns=0.0, **fields
        )
        return Population(walkers.env_states, walkers.model_states, states)


@stored(
    "TreeSearch",
    state="_lists_actions _tree",
    uses=(Lookahead,),
)
class TreeSearch(OnlinePlanner):
    """Grows a tree by rollouts, a few side by side, and plays towards its best return.

    Every simulated node stays in the tree, and the subtree is reused after a move, so nothing is
    simulated twice. Each discrete action is a branch; other actions are drawn from the model.
    """

    tuning: TreeTuning = TreeTuning()
    _played = Decision("played", "it leads to the highest discounted return")

    @abstractmethod
    def _select(self) -> int | None:
        """Return a node with an untried branch to roll out from, or None if there is none."""

    @abstractmethod
    def _goes_on(self, node: int, length: int) -> bool:
        """Take note of a rollout's new node, its `length`-th. Say whether the rollout goes on."""

    def _forget(self) -> None:
        space = self.env.action_space
        model_decides = self._has_own_model or "action_masks" in self._root.env_states
        self._lists_actions = isinstance(space, spaces.Discrete) and not model_decides
        branches = (
            int(getattr(space, "n", 0)) if self._lists_actions else self.tuning.sampled_branches
        )
        self._tree = Lookahead(self._root, branches)

    def _decide(self, ratio: float, hint: Plan = ()) -> list[StatesModel]:
        tree = self._tree
        simulated = self._follow(hint)
        new = np.zeros(0, int)
        rollouts: dict[int, int] = {}  # The last node of each, and its length.
        while simulated < ratio and self.search.frames_left:
            claims = [(node, self._claim(node), length) for node, length in rollouts.items()]
            while len(claims) < self.tuning.lanes and (node := self._select()) is not None:
                claims.append((node, self._claim(node), 0))
            if not claims:
                break
            parents, branches, lengths = np.array(claims).T
            new = self._expand(parents, branches)
            simulated += len(new)
            ends = zip(new.tolist(), (lengths + 1).tolist(), strict=True)
            rollouts = {node: length for node, length in ends if self._goes_on(node, length)}
        child = tree.best_child(self.tuning, self.random_state)
        move = tree.nodes.model_states.take([child])
        is_kept = tree.below(child)
        self._explain(is_kept, new)
        tree.descend(is_kept)
        return [move]

    def _explain(self, is_kept: Array, reported: Array) -> None:
        """Record which nodes outlive this decision. The `reported` ones were simulated last."""
        is_dropped = ~is_kept
        is_dropped[0] = False  # The root has been played.
        self.search.explain(self._tree.nodes, {KEPT: is_kept, DROPPED: is_dropped})
        if len(reported):
            self.population.walkers_states.decisions = self._tree["decisions"][reported]

    def _follow(self, line: Plan) -> int:
        """Hang a line on the root of a new tree, as far as it lives. Return how many moves do."""
        tree = self._tree
        node = 0
        for action, dt in line:
            walker = tree.nodes.take([node])
            if not (self._is_open(node) and is_allowed(self.search, walker, action)):
                break
            moves = self._propose(walker).update(actions=[action], dt=dt)
            moved = self.search.move(walker, moves)
            branch = action - self._first_action if self._lists_actions else 0
            gains = self._gains(walker, moved)
            node = int(tree.add(np.array([node]), np.array([branch]), moved, *gains)[0])
            self._goes_on(node, self.horizon)
        return node

    @property
    def _first_action(self) -> int:
        return int(getattr(self.env.action_space, "start", 0))

    def _is_open(self, node: int) -> bool:
        """Whether the search may go on below a node."""
        tree = self._tree
        is_dead = tree.nodes.env_states.oobs[node] or tree["lost"][node]
        return node == 0 or not (is_dead or tree["depth"][node] >= self.tuning.max_depth)

    def _claim(self, node: int) -> int:
        children = self._tree["children"][node]
        untried = np.flatnonzero(children == UNTRIED)
        branch = int(untried[self.random_state.integers(len(untried))])
        children[branch] = PENDING
        return branch

    def _expand(self, parents: Array, branches: Array) -> Array:
        walkers = self._tree.nodes.take(parents)
        moves = self._propose(walkers)
        if self._lists_actions and "action_masks" not in walkers.env_states:
            moves.update(actions=branches + self._first_action)
        moved = self.population = self.search.move(walkers, moves)
        return self._tree.add(parents, branches, moved, *self._gains(walkers, moved))
