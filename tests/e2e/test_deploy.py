"""What deploy/ renders and refuses, with no cluster."""

import base64
import json
import re
import shutil
import tarfile
import tomllib
from pathlib import Path

import pytest
import yaml
from kubelab.server import free_ports

from broker import Broker
from chart import CHART, DEPLOY, REFERENCE, by_name, render
from pod import ENTRYPOINT, Pod
from support import (
    BINARY,
    DASHBOARDS,
    ROOT,
    RULES,
    THRESHOLDS,
    Json,
    ProgramError,
    events,
    fetch,
    run,
    running,
    until,
)

KAFKA = {"brokers": ["127.0.0.1:9092"], "topics": ["audit"]}
RULE = {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}
OPTIONS = {option: {"enabled": True} for option in ("serviceMonitor", "prometheusRule", "dashboards")}


def test_helm_lint() -> None:
    run("helm", "lint", "--strict", CHART, "--values=-", stdin=json.dumps({"clusterName": "prod"} | OPTIONS))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"clusterName": ""}, "set clusterName"),
        ({"clusterName": "my cluster"}, "clusterName"),
        ({"serviceMonitor": {"enable": True}}, "enable"),
        ({"replicas": 2}, "need Kafka with kafka.stateTopic"),
        ({"replicas": 2, "kafka": KAFKA}, "need Kafka with kafka.stateTopic"),
        ({"replicas": 2, "kafka": KAFKA | {"stateTopic": "s"}, "webhook": {"enabled": True}}, "and no webhook"),
        ({"kafka": KAFKA, "listing": {"viewRole": True}}, "needs listing.enabled"),
        ({"kafka": {"brokers": ["127.0.0.1:9092"]}}, "kafka.topics together"),
        ({"kafka": KAFKA | {"sasl": {"mechanism": "plain"}}}, "passwordSecret together"),
        ({"webhook": {"enabled": False}, "listing": {"enabled": False}}, "no source of events"),
        ({"webhook": {"enabled": True}}, "needs tls.existingSecret and tokens.existingSecret"),
        ({"ingress": {"enabled": True}}, "set ingress.host"),
        ({"httpRoute": {"enabled": True, "host": "a.example.com"}}, "httpRoute.parentRefs"),
        ({"externalUrl": "example.com"}, "externalUrl"),
        ({"image": {"digest": "abc"}}, "digest"),
        ({"listing": {"extraRules": [RULE | {"resources": ["secrets"]}]}}, "never needs a Secret"),
        ({"listing": {"extraRules": [RULE | {"apiGroups": ["*"]}]}}, "never needs a Secret"),
        ({"listing": {"extraRules": [RULE | {"verbs": ["delete"]}]}}, "verbs"),
        ({"listing": {"resources": {"core": ["secrets"]}}}, "never needs a Secret"),
        ({"listing": {"resources": {"core": ["*"]}}}, "never needs a Secret"),
        ({"listing": {"resources": {"*": ["pods"]}}}, "never needs a Secret"),
        ({"prometheusRule": {"enabled": True, "disabled": ["Kubelimbo"]}}, "no alert named Kubelimbo"),
    ],
)
def test_it_refuses_values_that_cannot_work(values: Json, message: str) -> None:
    with pytest.raises(ProgramError, match=message):
        render(**values)


def test_it_can_do_without_secrets_a_role_and_a_volume() -> None:
    own = {"existingSecret": "mine"}
    objects = render(tls=own, tokens=own, listing={"enabled": False}, persistence={"enabled": False})
    assert {name.split("/")[0] for name in objects} == {"ConfigMap", "ServiceAccount", "Service", "StatefulSet"}
    spec = objects["StatefulSet/kubelimbo"]["spec"]["template"]["spec"]
    assert [volume.get("secret", {}).get("secretName") for volume in spec["volumes"]] == ["mine", "mine", "mine", None]
    assert spec["automountServiceAccountToken"] is False


def test_rules_and_dashboards_come_from_their_one_source() -> None:
    """If it fails, run deploy/copy-to-chart."""
    assert [path for path in CHART.rglob("*") if path.is_symlink()] == []
    objects = render(**OPTIONS)
    assert objects["PrometheusRule/kubelimbo"]["spec"] == yaml.safe_load(RULES.read_text())
    shipped = {key: json.loads(text) for key, text in objects["ConfigMap/kubelimbo-dashboards"]["data"].items()}
    assert shipped == {f"kubelimbo-{name}.json": dashboard for name, dashboard in DASHBOARDS.items()}


@pytest.mark.parametrize("option", ["prometheusRule", "dashboards"])
def test_a_copy_that_has_lost_its_files_fails(option: str, tmp_path: Path) -> None:
    shutil.copytree(CHART, tmp_path / "chart", ignore=shutil.ignore_patterns("files"))
    with pytest.raises(ProgramError, match="has no files/"):
        render(tmp_path / "chart", **{option: {"enabled": True}})


def test_it_can_be_a_subchart_with_a_condition(tmp_path: Path) -> None:
    shutil.copytree(CHART, tmp_path / "charts/kubelimbo")
    dependency = {"name": "kubelimbo", "version": "*", "condition": "kubelimbo.enabled"}
    parent = {"apiVersion": "v2", "name": "platform", "version": "1.0.0", "dependencies": [dependency]}
    (tmp_path / "Chart.yaml").write_text(yaml.safe_dump(parent))
    assert "StatefulSet/kubelimbo" in render(tmp_path, kubelimbo={"enabled": True, "clusterName": "prod"})
    assert render(tmp_path, kubelimbo={"enabled": False}) == {}


def test_the_rules_pass_their_tests_where_the_namespace_is_enforced(tmp_path: Path) -> None:
    objects = render(**OPTIONS | {"serviceMonitor": {"enabled": True, "namespaceEnforced": True}})
    assert objects["ServiceMonitor/kubelimbo"]["spec"]["endpoints"] == [{"port": "http", "interval": "30s"}]
    spec = objects["PrometheusRule/kubelimbo"]["spec"]
    # The Prometheus Operator puts its own namespace on every series, and on the result of every rule.
    for rule in (rule for group in spec["groups"] for rule in group["rules"]):
        rule["labels"] = rule.get("labels", {}) | {"namespace": "own"}
    (tmp_path / RULES.name).write_text(yaml.safe_dump(spec))
    (tmp_path / "tests").mkdir()
    for file in (RULES.parent / "tests").iterdir():
        text = re.sub(r"(?<!&)\bnamespace(=|: |\))", r"exported_namespace\1", file.read_text())
        text = re.sub(r"(series: '\w+\{)", r'\1namespace="own", ', text)
        text = re.sub(r"(exp_labels:\s*\{)", r"\1namespace: own, ", text)
        (tmp_path / "tests" / file.name).write_text(text)
        run("promtool", "test", "rules", tmp_path / "tests" / file.name)


def test_the_service_monitor_sends_the_token_that_it_is_given() -> None:
    objects = render(serviceMonitor={"enabled": True, "tokenSecret": "scraper"})
    [endpoint] = objects["ServiceMonitor/kubelimbo"]["spec"]["endpoints"]
    assert endpoint["authorization"] == {"credentials": {"name": "scraper", "key": "token"}}


def test_no_dashboard_uses_the_namespace_label_where_it_is_enforced() -> None:
    objects = render(dashboards={"enabled": True}, serviceMonitor={"namespaceEnforced": True})
    for text in objects["ConfigMap/kubelimbo-dashboards"]["data"].values():
        dashboard = json.loads(text)
        uses = [[panel["targets"], panel.get("transformations")] for panel in dashboard["panels"]]
        uses += [variable["query"] for variable in dashboard["templating"]["list"]]
        assert re.findall(r".{20}(?<![\w$])namespace\b", json.dumps(uses)) == []
        assert "$exported_namespace" not in text
        assert "var-exported_namespace" not in text


def test_alerts_can_be_labelled_linked_and_left_out() -> None:
    options = {
        "alertLabels": {"team": "a"},
        "runbookBaseUrl": "https://example.com/k/",
        "disabled": ["KubelimboBlindSpots"],
    }
    groups = render(prometheusRule={"enabled": True, **options})["PrometheusRule/kubelimbo"]["spec"]["groups"]
    alerts = {rule["alert"]: rule for group in groups for rule in group["rules"] if "alert" in rule}
    assert "KubelimboBlindSpots" not in alerts
    assert alerts["KubelimboDown"]["labels"] == {"severity": "warning", "team": "a"}
    assert (
        alerts["KubelimboDown"]["annotations"]["runbook_url"] == "https://example.com/k/docs/runbooks.md#kubelimbodown"
    )


def test_the_manuals_fleet_reads_a_real_kafka_over_tls_with_a_password(kafka: Broker, tmp_path: Path) -> None:
    [example] = re.findall(r"## Kafka\n\n```yaml\n(.*?)```", REFERENCE.read_text(), re.S)
    values = yaml.safe_load(example)
    values["kafka"]["brokers"] = [kafka.secure]
    objects = render(**values, extraArgs=[*THRESHOLDS, "--reorder-window=0s"])
    assert not {"Service/kubelimbo", "Secret/kubelimbo-tls", "ClusterRole/default:kubelimbo"} & set(objects)
    for name, key, file in (("kafka-ca", "ca.crt", "ca.pem"), ("kafka-user", "password", "password")):
        objects[f"Secret/{name}"] = {"data": {key: base64.b64encode((kafka.folder / file).read_bytes())}}
    objects["Secret/kubelimbo-page"]["data"] = {"token": base64.b64encode(b"issued-by-kubernetes")}
    # Nothing listens there, which shows as a blind spot.
    authority = objects["Secret/kafka-ca"]["data"]["ca.crt"].decode()
    cluster = {"server": f"https://127.0.0.1:{free_ports(1)[0]}", "certificate-authority-data": authority}
    kubeconfig = {
        "current-context": "east",
        "contexts": [{"name": "east", "context": {"cluster": "east"}}],
        "clusters": [{"name": "east", "cluster": cluster}],
    }
    objects["Secret/kubeconfigs"] = {"data": {"east": base64.b64encode(json.dumps(kubeconfig).encode())}}
    kafka.produce("audit", "east", events("forced-finalizer"))

    spec = objects["StatefulSet/kubelimbo"]["spec"]
    pod = Pod(tmp_path / "root", spec["template"]["spec"], lambda kind, name: objects[f"{kind}/{name}"])
    assert spec["replicas"] == 3
    with running(pod.command()):
        until(lambda: all(map(fetch, pod.probes())))
        until(lambda: 'cluster="east",kind="finalizer_bypassed"' in fetch("http://127.0.0.1:8080/metrics"))
        token = pod.path("/etc/kubelimbo/api/token").read_text()
        report = "http://127.0.0.1:8080/api/v1/report?cluster=east"
        until(lambda: "does not list anything" in fetch(report, Authorization=f"Bearer {token}"))


def test_the_webhook_serves_with_the_secrets_that_the_script_makes(tmp_path: Path) -> None:
    secrets = by_name(run(DEPLOY / "api-server/webhook-secrets", "default", "kubelimbo"))
    own = {name: {"existingSecret": f"kubelimbo-{name}"} for name in ("tls", "tokens")}
    spec = render(**own, listing={"enabled": False})["StatefulSet/kubelimbo"]["spec"]["template"]["spec"]
    pod = Pod(tmp_path / "root", spec, lambda kind, name: secrets[f"{kind}/{name}"])
    token, host = pod.path("/etc/kubelimbo/tokens/webhook").read_text().strip(), "kubelimbo.default.svc:8443"
    flags = ["--fail", "--noproxy", "*", "--resolve", f"{host}:127.0.0.1", "--oauth2-bearer", token]
    flags += ["--cacert", str(pod.path("/etc/kubelimbo/tls/ca.crt")), "--json", '{"kind": "EventList", "items": []}']
    with running(pod.command()):
        until(lambda: all(map(fetch, pod.probes())))
        run("curl", *flags, f"https://{host}/audit")


def test_a_package_stands_alone_and_has_the_crates_version(tmp_path: Path) -> None:
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]
    run("helm", "package", CHART, f"--destination={tmp_path}")
    with tarfile.open(tmp_path / f"kubelimbo-{version}.tgz") as package:
        assert package.getmember("kubelimbo/files/rules.yaml").size == RULES.stat().st_size
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version


def test_the_dockerfile_agrees_with_the_crate_and_the_chart() -> None:
    text = (DEPLOY / "Dockerfile").read_text()
    rust = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["rust-version"]
    security = yaml.safe_load((CHART / "values.yaml").read_text())["podSecurityContext"]
    assert f"FROM rust:{rust}-" in text
    assert f"USER {security['runAsUser']}:{security['runAsGroup']}\n" in text
    assert f'ENTRYPOINT ["{ENTRYPOINT}"]' in text


def test_systemd_accepts_the_unit_and_its_drop_in(tmp_path: Path) -> None:
    unit = tmp_path / "kubelimbo.service"
    unit.write_text((DEPLOY / "systemd/kubelimbo.service").read_text().replace(ENTRYPOINT, str(BINARY)))
    (tmp_path / "kubelimbo.service.d").mkdir()
    (tmp_path / "kubelimbo.service.d/follow.conf").write_text((DEPLOY / "systemd/follow.conf").read_text())
    # It only warns of an unknown key.
    assert run("sh", "-c", 'systemd-analyze verify --recursive-errors=no "$0" 2>&1', unit) == ""


def test_the_units_command_listens_where_the_loopback_kubeconfig_points(tmp_path: Path) -> None:
    [arguments] = re.findall(rf"ExecStart={ENTRYPOINT} (.*)", (DEPLOY / "systemd/kubelimbo.service").read_text())
    url = yaml.safe_load((DEPLOY / "api-server/loopback.kubeconfig").read_text())["clusters"][0]["cluster"]["server"]
    with running([BINARY, *arguments.split()], env={"STATE_DIRECTORY": str(tmp_path)}):
        until(lambda: fetch("http://127.0.0.1:8080/readyz"))
        fetch(url, b'{"kind": "EventList", "apiVersion": "audit.k8s.io/v1", "items": []}')
    assert list(tmp_path.iterdir())


def test_each_platform_gets_the_same_flags_and_policy() -> None:
    kubeadm = yaml.safe_load((DEPLOY / "api-server/kubeadm.yaml").read_text())["apiServer"]["extraArgs"]
    k3s = yaml.safe_load((DEPLOY / "api-server/k3s.yaml").read_text())["kube-apiserver-arg+"]
    assert k3s == [f"{flag['name']}={flag['value']}" for flag in kubeadm]

    policy, kubeconfig = DEPLOY / "api-server/policy.yaml", DEPLOY / "api-server/loopback.kubeconfig"
    assert policy.read_text() == run(BINARY, "policy")
    patch = yaml.safe_load(run(DEPLOY / "api-server/talos-patch", policy, kubeconfig))
    [file], server = patch["machine"]["files"], patch["cluster"]["apiServer"]
    assert server["auditPolicy"] == yaml.safe_load(policy.read_text())
    assert (file["path"], file["content"]) == (server["extraArgs"]["audit-webhook-config-file"], kubeconfig.read_text())
    assert {*server["extraArgs"], "audit-policy-file"} == {flag["name"] for flag in kubeadm}
    # Talos appends lists, so a second patch would add a second volume of the same name.
    assert set(server) == {"extraArgs", "auditPolicy"}

    text = run(DEPLOY / "api-server/talos-patch", "--documents", policy, kubeconfig)
    machine, api_server, audit = yaml.safe_load_all(text)
    assert machine == {"machine": patch["machine"]}
    assert (api_server["kind"], api_server["extraArgs"]) == ("KubeAPIServerConfig", server["extraArgs"])
    assert (audit["kind"], audit["configuration"]) == ("KubeAuditPolicyConfig", server["auditPolicy"])


def test_kubeadm_accepts_its_file(tmp_path: Path) -> None:
    cluster = yaml.safe_load((DEPLOY / "api-server/kubeadm.yaml").read_text()) | {"kubernetesVersion": "v1.34.3"}
    # What kubeadm would otherwise look up on the machine.
    node = {
        "localAPIEndpoint": {"advertiseAddress": "192.0.2.1"},
        "nodeRegistration": {"name": "a", "criSocket": "unix:///a"},
    }
    init = {"apiVersion": cluster["apiVersion"], "kind": "InitConfiguration"} | node
    (tmp_path / "kubeadm.yaml").write_text(yaml.safe_dump_all([init, cluster]))
    run("kubeadm", "config", "validate", f"--config={tmp_path / 'kubeadm.yaml'}")
