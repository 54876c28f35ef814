"""What the clients of a cluster have seen, and the checks of it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Change:
    """One that the cluster has not refused outright. Without an acknowledgement it may or may not have been stored."""

    name: str
    target: str
    start: float
    end: float
    acknowledged: bool


@dataclass(frozen=True)
class Answer:
    node: str
    name: str
    model: str
    start: float
    end: float


def replaced_at(change: Change, changes: list[Change]) -> float:
    """When the first change that surely came after it was acknowledged. `changes` are those of its name."""
    return min(
        (other.end for other in changes if other.acknowledged and other.start > change.end), default=float("inf")
    )


def lag(answer: Answer, changes: list[Change]) -> float:
    """For how long the name had no longer meant that model when the request was sent; infinite if it never had."""
    causes = [change for change in changes if change.target == answer.model and change.start <= answer.end]
    return min((max(0, answer.start - replaced_at(change, changes)) for change in causes), default=float("inf"))


def lost(targets: dict[str, str], changes: dict[str, list[Change]]) -> list[str]:
    """The names whose target in the end is not that of their last acknowledged change, or of one that may be later."""
    return [
        name
        for name, own in changes.items()
        if any(change.acknowledged for change in own)
        and targets.get(name) not in [change.target for change in own if replaced_at(change, own) == float("inf")]
    ]
