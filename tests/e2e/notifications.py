"""A real Prometheus and Alertmanager, and the notifications that they send."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import yaml
from kubelab.host import program
from kubelab.server import LOOPBACK, free_ports

from monitored import configure
from support import Json, running


@dataclass
class Alerting:
    prometheus: str
    notified: list[Json]


@contextmanager
def receiver(port: int) -> Iterator[list[Json]]:
    """The alerts that Alertmanager has sent to its webhook."""
    alerts: list[Json] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            alerts.extend(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alerts"])
            self.send_response(200)
            self.end_headers()

    with HTTPServer((LOOPBACK, port), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield alerts
        server.shutdown()


@contextmanager
def alerting(folder: Path, target: str, *matchers: str, rules: Json | None = None) -> Iterator[Alerting]:
    """The receiver gets what the matchers select. The default rules are the shipped ones, with no waits."""
    prometheus_port, manager_port, receiver_port = free_ports(3)
    routing = {
        "route": {
            "receiver": "nobody",
            "group_by": ["alertname"],
            "group_wait": "0s",
            "group_interval": "1s",
            "routes": [{"receiver": "person", "matchers": list(matchers)}],
        },
        "receivers": [
            {"name": "nobody"},
            {"name": "person", "webhook_configs": [{"url": f"http://{LOOPBACK}:{receiver_port}"}]},
        ],
    }
    (folder / "alertmanager.yaml").write_text(yaml.safe_dump(routing))
    config = configure(folder, {"kubelimbo": target}, alertmanager=f"{LOOPBACK}:{manager_port}")
    if rules:
        (folder / "rules.yaml").write_text(yaml.safe_dump(rules))
    manager = [program("prometheus-alertmanager"), f"--config.file={folder / 'alertmanager.yaml'}"]
    manager += [f"--storage.path={folder / 'silences'}", f"--web.listen-address={LOOPBACK}:{manager_port}"]
    prometheus = [program("prometheus"), f"--config.file={config}", f"--storage.tsdb.path={folder / 'series'}"]
    prometheus += [f"--web.listen-address={LOOPBACK}:{prometheus_port}", "--rules.alert.resend-delay=1s"]
    with receiver(receiver_port) as alerts, running([*manager, "--cluster.listen-address="]), running(prometheus):
        yield Alerting(f"http://{LOOPBACK}:{prometheus_port}", alerts)
