"""One incident, from a real API server through Prometheus and Alertmanager to a person, and back."""

import os
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from kubelab.cluster import Cluster
from kubelab.host import program
from kubelab.objects import make
from kubelab.server import Server
from playwright.sync_api import expect, sync_playwright

from notifications import alerting
from support import BINARY, CHROMIUM_FLAGS, Json, run, until

pytestmark = pytest.mark.cluster

THRESHOLDS = ("--deletion-slo=5s", "--grace=5s", "--reorder-window=1s")
LICENCE = ("Licence", "shop", "seat")


def command_on_page(link: str) -> str:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium"), args=CHROMIUM_FLAGS).new_page()
        page.goto(link)
        card = page.locator("article.linked")
        expect(card).to_contain_text("licence shop/seat")
        return card.locator(".command code").inner_text()


def test_a_notification_leads_to_the_remedy_that_resolves_it(tmp_path: Path) -> None:
    (tmp_path / "policy.yaml").write_text(run(BINARY, "policy"))
    with ExitStack() as stack:
        c = stack.enter_context(Cluster(tmp_path, tmp_path / "policy.yaml"))
        follow = f"--follow={c.control_plane.audit_log}"
        server = stack.enter_context(Server(BINARY, tmp_path / "state", *THRESHOLDS, follow, "--cluster=lab"))
        notified = stack.enter_context(alerting(tmp_path, server.api, 'namespace="shop"')).notified
        c.crd("example.org/v1", "Licence")
        c.namespace("shop")
        c.dev.create(make(*LICENCE, {"finalizers": ["example.org/stray"]}))
        c.dev.delete(*LICENCE)

        def notification(status: str) -> Json | None:
            return next((it for it in notified if it["status"] == status), None)

        fired = until(lambda: notification("firing"))
        notes = fired["annotations"]
        assert notes["summary"] == "licences.example.org shop/seat holds up 1 deletion in lab (no_controller)"
        assert "Finalizers: example.org/stray." in notes["description"]

        kubeconfig = c.control_plane.kubeconfig("oncall")
        path = os.pathsep.join([str(BINARY.parent), os.environ["PATH"]])
        env = {"KUBECONFIG": str(kubeconfig), "HOME": str(tmp_path), "PATH": path}
        [explain] = re.findall(r"run: (kubelimbo .*)", notes["description"])
        assert "no_controller" in subprocess.check_output(explain, shell=True, env=env, text=True)

        remedy = command_on_page(notes["page"])
        assert remedy in notes["description"]
        subprocess.run(remedy, shell=True, env=env, check=True)
        c.gone(*LICENCE)
        assert until(lambda: notification("resolved"))["fingerprint"] == fired["fingerprint"]
        assert {it["labels"]["alertname"] for it in notified} == {"KubelimboDeletionStuck"}
