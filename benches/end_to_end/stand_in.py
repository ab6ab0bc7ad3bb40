"""A read-only API server on loopback for a made-up cluster. Each page is encoded once, so it takes little CPU time."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from kubelab.server import LOOPBACK

from clusters import Body, Cluster, Kind

PAGE = 500


def described(cluster: Cluster, group: str) -> list[Body]:
    return [
        {"name": kind.plural, "kind": kind.name, "namespaced": kind.is_namespaced, "verbs": ["get", "list", "delete"]}
        for kind in cluster.objects
        if kind.group == group
    ]


def discovery(cluster: Cluster, path: str) -> Body:
    if not path.startswith("/apis"):
        return {"resources": described(cluster, "")}
    groups = sorted({kind.group for kind in cluster.objects} - {""})
    versions = {group: [{"version": "v1", "resources": described(cluster, group)}] for group in groups}
    return {"items": [{"metadata": {"name": group}, "versions": versions[group]} for group in groups]}


def page(objects: list[Body], start: int, is_metadata_only: bool) -> Body:
    items = [{"metadata": body["metadata"]} if is_metadata_only else body for body in objects[start : start + PAGE]]
    return {"metadata": {"continue": str(start + PAGE) if start + PAGE < len(objects) else ""}, "items": items}


def collection(kind: Kind) -> str:
    return f"/{'apis' if kind.group else 'api'}/{kind.api_version}/{kind.plural}"


@contextmanager
def serving(cluster: Cluster, kubeconfig: Path) -> Iterator[None]:
    """It has discovery, and lists across all namespaces. `kubeconfig` is written to point at it."""
    collections = {collection(kind): objects for kind, objects in cluster.objects.items()}

    @cache
    def answer(path: str, start: int, is_metadata_only: bool) -> tuple[int, bytes]:
        if path in collections:
            return 200, json.dumps(page(collections[path], start, is_metadata_only)).encode()
        if path in ("/api", "/api/v1", "/apis"):
            return 200, json.dumps(discovery(cluster, path)).encode()
        return 404, b"{}"

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def do_GET(self) -> None:
            url = urlsplit(self.path)
            start = int(dict(parse_qsl(url.query)).get("continue", 0))
            status, body = answer(url.path, start, "PartialObjectMetadata" in self.headers.get("Accept", ""))
            self.send_response_only(status)
            self.send_header("Date", self.date_time_string())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    class Listener(ThreadingHTTPServer):
        request_queue_size = 64

    with Listener((LOOPBACK, 0), Handler) as server:
        config = {
            "clusters": [{"name": "made-up", "cluster": {"server": f"http://{LOOPBACK}:{server.server_port}"}}],
            "users": [{"name": "anyone", "user": {}}],
            "contexts": [{"name": "made-up", "context": {"cluster": "made-up", "user": "anyone"}}],
            "current-context": "made-up",
        }
        kubeconfig.write_text(json.dumps(config))
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
