"""The real programs: etcd, the API server, the controller manager and the scheduler."""

import json
import os
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kubelab.api import HOST, PORT, REQUEST_ERRORS, Client
from kubelab.host import LabError, program

ETCD_PORT = 2379
ETCD = f"http://{HOST}:{ETCD_PORT}"
FIRST_API_SERVER = "kube-apiserver"
START_SECONDS = 150
NODES = ("node-1", "node-2", "node-3")

# Token to user and group.
USERS = {
    "observer": ("observer", "system:masters"),
    "admin": ("kubernetes-admin", "system:masters"),
    "oncall": ("oncall@example.com", "system:masters"),
    "dev": ("dev@example.com", "system:masters"),
    "kubelimbo": ("kubelimbo", "system:masters"),  # It could write, so the log shows that it chooses not to.
    "manager": ("system:kube-controller-manager", ""),
    "scheduler": ("system:kube-scheduler", ""),
    **{node: (f"system:node:{node}", "system:nodes") for node in NODES},
}


@dataclass(frozen=True)
class ApiServer:
    name: str
    port: int
    audit_log: Path


class ControlPlane:
    """Runs the programs in `folder`, where each writes its output to NAME.out."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.audit_log = folder / "audit.log"
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def start_api_server(self, policy: Path, flags: Sequence[str]) -> ApiServer:
        """Starts etcd and the first API server, and does not wait for them."""
        _require_free(ETCD_PORT)
        _require_free(PORT)
        self._write_credentials()
        urls = [f"--listen-client-urls={ETCD}", f"--advertise-client-urls={ETCD}"]
        self._spawn("etcd", "--data-dir=etcd", "--unsafe-no-fsync", *urls)
        server = ApiServer(FIRST_API_SERVER, PORT, self.audit_log)
        self._spawn_api_server(server, policy, flags)
        return server

    def add_api_server(self, name: str, port: int, policy: Path, flags: Sequence[str] = ()) -> ApiServer:
        """Starts another API server on the same etcd, and waits until it is ready.

        The name is its host name, so a new name has a new identity Lease, and an old name is a restart.
        """
        if name in self.processes:
            raise LabError(f"{name} is already running")
        _require_free(port)
        log = self.audit_log if name == FIRST_API_SERVER else self.folder / f"audit-{name}.log"
        server = ApiServer(name, port, log)
        self._spawn_api_server(server, policy, flags)
        self.wait_until_ready(server)
        return server

    def wait_until_ready(self, server: ApiServer) -> None:
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            self.check()
            with suppress(*REQUEST_ERRORS):
                Client("observer", "lab", server.port).send("GET", "/readyz")
                return
            time.sleep(0.3)
        raise LabError(f"{server.name} was not ready after {START_SECONDS} s")

    def _spawn_api_server(self, server: ApiServer, policy: Path, flags: Sequence[str]) -> None:
        arguments = [
            f"--etcd-servers={ETCD}",
            "--cert-dir=certs",
            f"--secure-port={server.port}",
            f"--bind-address={HOST}",
            f"--advertise-address={HOST}",
            "--endpoint-reconciler-type=none",
            "--enable-aggregator-routing=true",
            "--service-cluster-ip-range=198.51.100.0/24",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=Node,RBAC",
            "--service-account-key-file=sa.key",
            "--service-account-signing-key-file=sa.key",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--audit-policy-file={policy}",
            f"--audit-log-path={server.audit_log}",
            "--audit-log-maxsize=100000",
            *flags,
        ]
        # An API server names its identity Lease after a hash of its host name, so each gets a host name of its own.
        on_own_host = [program("unshare"), "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', server.name]
        self.run(server.name, [*on_own_host, program("kube-apiserver"), *arguments])

    def start_controllers(self, controllers: str = "*", flags: Sequence[str] = ()) -> None:
        """Starts the controller manager, in place of any that is running."""
        self.halt("kube-controller-manager")
        self._spawn(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig('manager')}",
            "--secure-port=0",
            "--use-service-account-credentials",
            "--service-account-private-key-file=sa.key",
            f"--controllers={controllers}",
            *flags,
        )

    def start_scheduler(self) -> None:
        self._spawn("kube-scheduler", f"--kubeconfig={self.kubeconfig('scheduler')}", "--secure-port=0")

    def restart(self, policy: Path, flags: Sequence[str]) -> None:
        """Kills the first API server and starts it again. So it does the leaders, which exit when they lose a Lease."""
        leaders = {name: self.processes[name].args for name in ("kube-controller-manager", "kube-scheduler")}
        for name in *leaders, FIRST_API_SERVER:
            self.kill(name)
        self.add_api_server(FIRST_API_SERVER, PORT, policy, flags)
        for name, command in leaders.items():
            assert isinstance(command, list)
            self.run(name, command)

    def run(self, name: str, command: Sequence[str], settings: Mapping[str, str] | None = None) -> None:
        """Starts a program that `check` watches and `stop` ends, with `settings` added to its environment."""
        with (self.folder / f"{name}.out").open("wb") as log:
            env = {**os.environ, **(settings or {})}
            self.processes[name] = subprocess.Popen(command, cwd=self.folder, env=env, stdout=log, stderr=log)

    def halt(self, name: str) -> None:
        if running := self.processes.pop(name, None):
            running.terminate()
            running.wait()

    def kill(self, name: str) -> None:
        """Ends a program as a power cut would. An API server's unsent webhook batches are lost."""
        if running := self.processes.pop(name, None):
            running.kill()
            running.wait()

    def check(self) -> None:
        """Fails, with the end of its output, if a program has exited."""
        for name, process in self.processes.items():
            if process.poll() is not None:
                output = (self.folder / f"{name}.out").read_text(errors="replace")
                raise LabError(f"{name} exited with status {process.returncode}:\n{output[-1000:]}")

    def stop(self) -> None:
        while self.processes:
            _, process = self.processes.popitem()
            process.kill()
            process.wait()

    def kubeconfig(self, name: str, token: str | None = None, port: int = PORT) -> Path:
        """Writes a kubeconfig for one of `USERS`, or for any name with a token."""
        server = {"server": f"https://{HOST}:{port}", "insecure-skip-tls-verify": True}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": server}],
            "users": [{"name": "lab", "user": {"token": token or name}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
        }
        file = self.folder / f"{name}.kubeconfig"
        file.write_text(json.dumps(config))
        file.chmod(0o600)
        return file

    def _write_credentials(self) -> None:
        command = [program("openssl"), "genrsa", "-out", "sa.key", "2048"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)
        rows = (filter(None, [token, user, f"uid-{token}", group]) for token, (user, group) in USERS.items())
        (self.folder / "tokens.csv").write_text("".join(",".join(row) + "\n" for row in rows))

    def _spawn(self, name: str, *arguments: str) -> None:
        self.run(name, [program(name), *arguments])


def _require_free(port: int) -> None:
    """Keeps the lab from writing to an etcd or API server that is not its own."""
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise LabError(f"cannot use port {port} ({error.strerror}). Call kubelab.host.isolate() first.") from error
