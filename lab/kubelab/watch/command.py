"""The `watch` command."""

from kubelab.live.command import leaving_stuck
from kubelab.series import Series
from kubelab.watch.judge import Tally
from kubelab.watch.play import PLAYS, play

DESCRIPTION = """Plays scenarios beside a server that has no audit stream, and restarts it and the API server in each.
The exit status is 1 if a finding is wrong, missing, false or a minute late, fewer than nine in ten have the full log's
cause and root, kubelimbo did more than read, or a scenario failed."""
WITH_REFUSALS = ["healthy-churn", "refused-workloads", "stale-quotas", "usage-drift"]


def main() -> int:
    return Series("watch", DESCRIPTION, PLAYS, leaving_stuck() + WITH_REFUSALS, play, Tally()).main()
