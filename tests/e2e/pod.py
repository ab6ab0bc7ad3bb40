"""Runs a pod's spec with the real binary, where no container can run.

The process gets a root folder with only the binary, its libraries and the pod's volumes, and runs as the pod's user
with the pod's arguments and variables. Only its state folder is writable.
"""

import base64
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from kubelab.host import program

from support import BINARY, Json, run

ENTRYPOINT = "/usr/local/bin/kubelimbo"
ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


class Pod:
    def __init__(self, root: Path, spec: Json, find: Callable[[str, str], Json]) -> None:
        """`find` gives the Secret or ConfigMap of a kind and a name."""
        self.root, self.security = root, spec["securityContext"]
        [self.container] = spec["containers"]
        self.environment = {variable["name"]: variable["value"] for variable in self.container["env"]}
        for library in re.findall(r"(/\S+) \(0x", run("ldd", BINARY)):
            shutil.copy(library, self.path(library))
        shutil.copy(BINARY, self.path(ENTRYPOINT))
        volumes = {volume["name"]: volume for volume in spec["volumes"]}
        for mount in self.container["volumeMounts"]:
            self._mount(mount["mountPath"], volumes.get(mount["name"], {}), find)

    def path(self, inside: str) -> Path:
        path = self.root / inside.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _mount(self, folder: str, volume: Json, find: Callable[[str, str], Json]) -> None:
        if "secret" in volume:
            data = find("Secret", volume["secret"]["secretName"])["data"]
            for item in volume["secret"].get("items") or [{"key": key, "path": key} for key in data]:
                self.path(f"{folder}/{item['path']}").write_bytes(base64.b64decode(data[item["key"]]))
        elif "configMap" in volume:
            for key, value in find("ConfigMap", volume["configMap"]["name"])["data"].items():
                self.path(f"{folder}/{key}").write_text(value)
        elif "projected" not in volume:
            # As a kubelet leaves a volume: root's, and writable by the fsGroup.
            self.path(folder).mkdir()
            os.chown(self.path(folder), 0, self.security["fsGroup"])
            self.path(folder).chmod(0o2770)

    def give_account(self, token: str, authority: str, host: str, port: int) -> None:
        for name, text in {"token": token, "ca.crt": authority, "namespace": "any"}.items():
            self.path(f"{ACCOUNT}/{name}").write_text(text)
        self.environment |= {"KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": str(port)}

    def command(self, *arguments: str) -> list[str]:
        """The container's own, or with arguments what `kubectl exec -- kubelimbo` would run."""
        user = f"--userspec={self.security['runAsUser']}:{self.security['runAsGroup']}"
        variables = [f"{name}={value}" for name, value in self.environment.items()]
        inside = [ENTRYPOINT, *(arguments or self.container["args"])]
        return [program("env"), "-i", *variables, program("chroot"), user, str(self.root), *inside]

    def probes(self) -> list[str]:
        ports = {port["name"]: port["containerPort"] for port in self.container["ports"]}
        requests = [self.container[f"{kind}Probe"]["httpGet"] for kind in ("startup", "readiness", "liveness")]
        return [f"http://127.0.0.1:{ports[request['port']]}{request['path']}" for request in requests]
