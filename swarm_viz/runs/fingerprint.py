"""What a search worked on, and how: the one test of whether stored work is the work at hand."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from swarm_viz.swarm.reports import BUDGETS
from swarm_viz.tasks.objects.digests import digest
from swarm_viz.tasks.objects.files import NamedFile
from swarm_viz.tasks.objects.reading import Contents
from swarm_viz.tasks.objects.settings import shareable

TASK = "task"
PLANNER = "planner"
# The prefixes of stated names. The rest are the planner's settings.
SPEC = "env."
RULES = "rules."

_STORED = ("stated", "found", "later", "unread", "maker")
_MOST_NAMED = 4


@dataclass(frozen=True)
class Fingerprint:
    """The task, the planner's rules and the settings of a search, without its seed and workers.

    Attributes:
        stated: What is built in, by dotted name: the task's spec, the settings, and the version
            and tuning of each part's rules. A user's text is stored as its digest.
        found: A digest of each piece of users' code and data, under a digest of its name.
        later: The planner's entries that its search has changed, with their last values.
        unread: The keys of what could not be read.
        maker: Equal for the runs that one planner function gave to a comparison, which may differ
            from seed to seed.
        names: The name behind each key. Files do not keep these.
        files: The file behind a key, with its size and date. Nor these.
    """

    stated: dict[str, Any]
    found: dict[str, str]
    later: dict[str, Any] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)
    maker: str | None = None
    names: dict[str, str] = field(default_factory=dict, compare=False, repr=False)
    files: dict[str, tuple[NamedFile, Any]] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def of(cls, stated: Mapping[str, Any], contents: Mapping[str, Contents]) -> "Fingerprint":
        """Make one from what is stated, and from the contents of the `TASK` and the `PLANNER`."""
        found: dict[str, str] = {}
        unread: list[str] = []
        names: dict[str, str] = {}
        files: dict[str, tuple[NamedFile, Any]] = {}
        for side, read in contents.items():
            for name, value in read.digests.items():
                key = f"{side}:{digest(name)}"
                found[key] = value
                names[key] = name
            unread += [f"{side}:{digest(name)}" for name in dict.fromkeys(read.unread)]
            files |= {f"{side}:{digest(name)}": file for name, file in read.files.items()}
        given = {name: value for name, value in stated.items() if value is not None}
        return cls(given, found, unread=unread, names=names, files=files)

    @property
    def task(self) -> str:
        """A digest that is equal for runs on one task."""
        return self._digest(lambda key: key.startswith((SPEC, f"{TASK}:")))

    @property
    def rules(self) -> str:
        """A digest that is equal for runs of one planner, with all of the user's code in it."""
        return self._digest(
            lambda key: key.startswith((RULES, f"{PLANNER}:")) and key not in self.later
        )

    @property
    def settings(self) -> str:
        """A digest that is equal for runs with the same options, whatever their budgets."""
        others = (SPEC, RULES, f"{TASK}:", f"{PLANNER}:")
        return self._digest(lambda key: not key.startswith(others) and key not in BUDGETS)

    def settled(self, afterwards: "Fingerprint") -> "Fingerprint":
        """Return this with what a second reading shows to change as the search runs.

        In a task that is a counter, a cache or a clock, and is forgotten. In a planner it is
        progress, and where it began still matters.
        """
        moved = {k: v for k, v in afterwards.found.items() if self.found.get(k, v) != v}
        found = {k: v for k, v in self.found.items() if not (k in moved and is_task(k))}
        later: dict[str, Any] = {key: value for key, value in moved.items() if not is_task(key)}
        for name in {**self.stated, **afterwards.stated}:
            if not is_same(self.stated.get(name), afterwards.stated.get(name)):
                later[name] = afterwards.stated.get(name)
        unread = [key for key in self.unread if key in found]
        return replace(self, found=found, later=later, unread=unread)

    def differences(self, present: "Fingerprint", *, resuming: bool = False) -> dict[str, str]:
        """Say, by key, how the work at hand differs or cannot be read. Empty means the same work.

        Args:
            present: The fingerprint of the work at hand.
            resuming: Also accept a planner as the stored search left it.
        """
        later = self.later if resuming else {}
        found = {}
        for name in {**present.stated, **self.stated}:
            there = self.stated.get(name)
            here = present.stated.get(name)
            if not (is_same(there, here) or (name in later and is_same(later[name], here))):
                found[name] = _stated_difference(name, there, here)
        for key, here in present.found.items():
            # A key that one side lacks shows in the digest of whatever holds it.
            if key in self.found and (key in self.unread or key in present.unread):
                found[key] = f"{present._name_of(key)} cannot be read, so it may have changed"
            elif here not in (self.found.get(key, here), later.get(key)):
                found[key] = f"{present._name_of(key)} has changed"
        return found

    def without_outputs(self) -> "Fingerprint":
        """Return this without the named files that have been written since, such as a log."""
        written = {key for key, (file, stamp) in self.files.items() if file.stamp() != stamp}
        return replace(self, found={k: v for k, v in self.found.items() if k not in written})

    def without(self, names: Collection[str]) -> "Fingerprint":
        """Return this without some stated names."""
        return replace(self, stated={k: v for k, v in self.stated.items() if k not in names})

    def to_data(self) -> dict[str, Any]:
        """Return what a file keeps, as JSON data."""
        return {name: shareable(getattr(self, name)) for name in _STORED}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Fingerprint":
        """Undo `to_data`."""
        found = {key: str(value) for key, value in data["found"].items()}
        unread = list(map(str, data["unread"]))
        maker = data["maker"] and str(data["maker"])
        return cls(dict(data["stated"]), found, dict(data["later"]), unread, maker)

    def _name_of(self, key: str) -> str:
        """Return the name behind a key. Of a long one, keep the start and the end."""
        first, *rest = self.names.get(key, key).replace(".(inner)", "").split(".")
        if len(rest) > 3:
            return f"{first}...{'.'.join(rest[-2:])}"
        return ".".join([first, *rest])

    def _digest(self, is_wanted: Callable[[str], bool]) -> str:
        entries = shareable(self.stated) | self.found
        return digest(sorted(item for item in entries.items() if is_wanted(item[0])))


def summary_of(differences: Mapping[str, str]) -> str:
    """Put the first few of some differences into one sentence."""
    texts = list(dict.fromkeys(differences.values()))
    more = f"; and {len(texts) - _MOST_NAMED} more" if len(texts) > _MOST_NAMED else ""
    return "; ".join(texts[:_MOST_NAMED]) + more


def is_task(key: str) -> bool:
    """Whether a key of `found` is part of the task, and not of the planner."""
    return key.startswith(f"{TASK}:")


def is_same(stored: Any, present: Any) -> bool:
    """Whether a stored value is the present one, or what a file keeps of it."""
    return bool(stored == present or stored == shareable(present))


def _stated_difference(name: str, there: Any, here: Any) -> str:
    if name.startswith(RULES):
        return f"the rules of {name.removeprefix(RULES)} differ"
    return f"{name} is {there!r:.80} there and {here!r:.80} here"
