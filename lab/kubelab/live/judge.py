"""Holds `scan` against a scenario's labels, and each server against a replay of the full log."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from kubelab.live.streams import STREAMS
from kubelab.objects import Obj

ANSWERS = "answers.json"
EXACT, VAGUER, WRONG, MISSED, FALSE = OUTCOMES = ("exact", "less specific", "wrong", "missed", "false")
# These say no more than that a deletion has not finished.
VAGUE_CAUSES = ("undetermined", "finalizer_pending")


def name_of(obj: Obj) -> str:
    return "/".join(part for part in (obj["resource"], obj.get("namespace"), obj["name"]) if part)


def stuck_in(findings: Iterable[Obj]) -> dict[str, Obj]:
    return {name_of(it["object"]): it for it in findings if it["kind"] == "stuck_deletion"}


def _causes(finding: Obj) -> list[str]:
    """A label may accept several."""
    return list(finding.get("causes") or [finding["cause"]])


def _roots(finding: Obj) -> set[str]:
    return {name_of(root) for root in finding["roots"]}


def _outline(finding: Obj | None) -> str:
    return f"{' or '.join(_causes(finding))} <- {' '.join(sorted(_roots(finding)))}" if finding else "nothing"


def outcome(found: Obj | None, wanted: Obj | None, stuck: Iterable[str]) -> str:
    """A less specific answer has a vague cause, or a chain that ends early, at something else that is `stuck`."""
    if found is None or wanted is None:
        return FALSE if found else MISSED
    has_cause = found["cause"] in _causes(wanted)
    if has_cause and _roots(found) == _roots(wanted):
        return EXACT
    is_true = (has_cause or found["cause"] in VAGUE_CAUSES) and _roots(found) <= {*_roots(wanted), *stuck}
    return VAGUER if is_true else WRONG


@dataclass
class Tally:
    # Outcomes, by who answered: `scan`, `explain` or a stream.
    outcomes: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    # The requests of kubelimbo's user in the API server's own log.
    verbs: Counter[str] = field(default_factory=Counter)
    # One line for each answer that is not exact.
    notes: list[str] = field(default_factory=list)

    def add(self, folder: Path) -> None:
        played = json.loads((folder / ANSWERS).read_text())
        self.verbs.update(played["verbs"])
        ever_stuck: set[str] = set()
        for checkpoint in played["checkpoints"]:
            ever_stuck |= stuck_in(checkpoint["findings"]).keys()
            self._add_checkpoint(f"{folder.name} ({checkpoint['name']})", checkpoint)
        for stream in STREAMS:
            resolved = stuck_in(played["checkpoints"][-1]["answers"][stream]["resolved"])
            for name in resolved.keys() - ever_stuck:
                self._count(stream, FALSE, f"{folder.name} {name}: {_outline(resolved[name])}, since resolved")

    def _add_checkpoint(self, place: str, checkpoint: Obj) -> None:
        labelled = stuck_in(checkpoint["findings"])
        answers = {source: stuck_in(report["findings"]) for source, report in checkpoint["answers"].items()}
        self._compare("scan", place, answers["scan"], labelled)
        self._compare("replay", place, answers["replay"], labelled)
        for stream in STREAMS:
            self._compare(stream, place, answers[stream], answers["replay"])
        # It reads far less than a scan, and must come to the same.
        for name, story in checkpoint["stories"].items():
            found, wanted = stuck_in(story["findings"]).get(name), answers["scan"].get(name)
            self._count("explain", outcome(found, wanted, ()), f"{place} {name}: {_outline(found)}")
        allowed = {(it["kind"], name_of(it["object"])) for it in checkpoint["findings"]}
        for finding in checkpoint["answers"]["scan"]["findings"]:
            kind, name = finding["kind"], name_of(finding["object"])
            if kind != "stuck_deletion" and (kind, name) not in allowed:
                self._count("scan", FALSE, f"{place} {name}: {kind}, {finding['cause']}")

    def _compare(self, source: str, place: str, found: dict[str, Obj], wanted: dict[str, Obj]) -> None:
        for name in sorted(found.keys() | wanted.keys()):
            ours, theirs = found.get(name), wanted.get(name)
            note = f"{place} {name}: {_outline(ours)}, for {_outline(theirs)}"
            self._count(source, outcome(ours, theirs, wanted), note)

    def _count(self, source: str, result: str, note: str) -> None:
        self.outcomes[source][result] += 1
        if result != EXACT:
            self.notes.append(f"{source}, {result}: {note}")

    def is_sound(self) -> bool:
        """Nothing was wrong, missed or false, and kubelimbo only read."""
        has_fault = any(counts[fault] for counts in self.outcomes.values() for fault in (WRONG, MISSED, FALSE))
        return not has_fault and set(self.verbs) <= {"get", "list", "watch"}

    def __str__(self) -> str:
        rows = [["", *OUTCOMES], ["---"] * (len(OUTCOMES) + 1)]
        rows += [[source, *(str(counts[it]) for it in OUTCOMES)] for source, counts in self.outcomes.items()]
        requests = ", ".join(f"{count} {verb}" for verb, count in sorted(self.verbs.items()))
        table = ("| " + " | ".join(row) + " |" for row in rows)
        return "\n".join([*sorted(self.notes), "", *table, "", f"kubelimbo's requests: {requests}"])
