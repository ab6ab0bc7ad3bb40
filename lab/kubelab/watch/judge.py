"""Holds a watching server's findings against those of the full log: their causes, their roots and their times."""

import json
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from kubelab.labels import DELETION_SLO, GRACE
from kubelab.live.judge import ANSWERS, EXACT, FALSE, MISSED, VAGUER, WRONG, name_of, outcome
from kubelab.objects import Obj

MAX_DELAY = 60
MIN_EXACT = 0.9
# Only a log shows who did something.
NEEDS_A_LOG = ("forced_removal", "forced_namespace", "leaked_load_balancer", "superseded")
# A finding that is open for less than this may fall between two looks.
MIN_OPEN = 10


def _id(finding: Obj) -> str:
    return f"{finding['kind']} {name_of(finding['object'])}"


def _seconds(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()


def _threshold(finding: Obj) -> float:
    """A quota that is charged for stuck deletions has no wait of its own."""
    wait = DELETION_SLO if finding["kind"] == "stuck_deletion" else GRACE
    return _seconds(finding["since"]) + (0 if finding["cause"] == "held_by_terminating" else wait)


def _outline(finding: Obj | None) -> str:
    return f"{finding['cause']} <- {' '.join(map(name_of, finding['roots']))}" if finding else "nothing"


@dataclass
class Tally:
    outcomes: Counter[str] = field(default_factory=Counter)
    # Seconds from a threshold to the opening, and from an end to the resolving.
    opening: list[float] = field(default_factory=list)
    resolving: list[float] = field(default_factory=list)
    verbs: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def add(self, folder: Path) -> None:
        played = json.loads((folder / ANSWERS).read_text())
        self.verbs.update(played["verbs"])
        end, timeline = played["checkpoints"][-1], played["timeline"]
        logged = end["replay"]["findings"] + end["replay"]["resolved"]
        for wanted in logged:
            self._judge(folder.name, wanted, timeline, played["checkpoints"])
        seen = {_id(finding): finding for moment in timeline for finding in moment["findings"]}
        for name in sorted(seen.keys() - set(map(_id, logged))):
            self._count(FALSE, f"{folder.name}: {name}: {_outline(seen[name])}")

    def _judge(self, place: str, wanted: Obj, timeline: list[Obj], checkpoints: list[Obj]) -> None:
        name, threshold = _id(wanted), _threshold(wanted)
        end = _seconds(wanted["until"]) if wanted.get("until") else None
        if wanted["cause"] in NEEDS_A_LOG:
            return self._count("needs a log", f"{place}: {name}: {wanted['cause']}")
        moments = [(it["at"], name in map(_id, it["findings"])) for it in timeline]
        opened = next((at for at, is_open in moments if is_open and at > _seconds(wanted["since"])), None)
        if opened is None:
            is_brief = (end or checkpoints[-1]["at"]) - threshold < MIN_OPEN
            return self._count("too brief" if is_brief else MISSED, f"{place}: {name}: {_outline(wanted)}")
        self.opening.append(opened - threshold)
        closed = next((at for at, is_open in moments if at > opened and not is_open), None)
        if closed and (end is None or closed < end - MIN_OPEN):
            self._count("resolved early", f"{place}: {name}")
        elif end:
            self.resolving.append((closed or float("inf")) - end)
        self._compare(place, wanted, timeline, checkpoints)
        return None

    def _compare(self, place: str, wanted: Obj, timeline: list[Obj], checkpoints: list[Obj]) -> None:
        """The worst answer at any checkpoint counts. One that was open at none is compared as it first stood."""
        name, pairs = _id(wanted), []
        for checkpoint in checkpoints:
            ours, theirs = ({_id(it): it for it in checkpoint[side]["findings"]} for side in ("report", "replay"))
            if name in ours and name in theirs:
                pairs.append((ours[name], theirs[name], [name_of(it["object"]) for it in theirs.values()]))
        first = next(it for moment in timeline for it in moment["findings"] if _id(it) == name)
        results = [(outcome(*pair), *pair[:2]) for pair in pairs or [(first, wanted, [])]]
        result, found, logged = max(results, key=lambda it: (EXACT, VAGUER, WRONG).index(it[0]))
        self._count(result, f"{place}: {name}: {_outline(found)}, for {_outline(logged)}")

    def _count(self, result: str, note: str) -> None:
        self.outcomes[result] += 1
        if result != EXACT:
            self.notes.append(f"{result}: {note}")

    def is_sound(self) -> bool:
        compared = sum(self.outcomes[it] for it in (EXACT, VAGUER, WRONG))
        return (
            not any(self.outcomes[it] for it in (WRONG, MISSED, FALSE, "resolved early"))
            and self.outcomes[EXACT] >= MIN_EXACT * compared
            and max(self.opening + self.resolving, default=0) <= MAX_DELAY
            and set(self.verbs) <= {"get", "list", "watch"}
        )

    def __str__(self) -> str:
        lines = [*sorted(self.notes), "", ", ".join(f"{count} {it}" for it, count in self.outcomes.most_common())]
        for what, delays in ("opened", sorted(self.opening)), ("resolved", sorted(self.resolving)):
            if delays:
                lines.append(
                    f"{len(delays)} {what} from {delays[0]:.0f} to {delays[-1]:.0f} s late, "
                    f"with a median of {delays[len(delays) // 2]:.0f} s"
                )
        requests = ", ".join(f"{count} {verb}" for verb, count in sorted(self.verbs.items()))
        return "\n".join([*lines, f"kubelimbo's requests: {requests}"])
