//! Each test puts a few objects in a cluster, and asks what a delete would take, leave and assume.

use crate::engine::{Delete, Engine, Options};
use crate::model::snapshot::{Omission, Omitted, Snapshot};
use crate::model::{BlindSpot, Cause, DryRun, ErrorReason, Forecast, ListingScope, ObjectKey, Resource, Verdict};
use crate::testing::snapshot;

/// It has one of each kind that a whole listing must have.
const CLUSTER: &str = "
- {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
- {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop, labels: {tier: web}}, spec: {}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}}
- {apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.apps}, spec: {}}
";

/// The cluster with these objects too, as a scan that could read everything would show it.
fn whole(items: &str) -> Snapshot {
    let mut whole = snapshot(&[CLUSTER, items].concat());
    whole.listings.iter_mut().for_each(|listing| listing.scope = ListingScope::Whole);
    Snapshot { blind_spots: Vec::new(), omissions: Vec::new(), ..whole }
}

fn ask(items: &str, delete: &Delete<'_>) -> Forecast {
    Engine::of_snapshot(&Options::default(), whole(items)).query().forecast(delete)
}

fn forecast(items: &str, targets: &[ObjectKey]) -> Forecast {
    ask(items, &Delete { targets, ..Delete::default() })
}

fn key(resource: &str, name: &str) -> ObjectKey {
    Resource::parse(resource).named("shop", name)
}

fn left(forecast: &Forecast) -> Vec<&str> {
    forecast.leaves.iter().map(|left| left.object.name.as_str()).collect()
}

fn webhook(fields: &str) -> String {
    format!(
        "- {{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {{name: guard}}, \
         webhooks: [{{name: guard, rules: [{{operations: [DELETE], apiGroups: ['*'], resources: ['*']}}], {fields}}}]}}\n"
    )
}

#[test]
fn a_healthy_webhook_is_assumed_to_allow_the_delete_until_a_dry_run_has_asked_it() {
    let (items, targets) = (webhook(""), [key("pods", "web")]);
    let trusting = forecast(&items, &targets);
    assert_eq!((trusting.verdict(), &trusting.assumes[0].objects[..]), (Verdict::Clear, &targets[..]));
    let tried = |refusal| {
        let dry_runs = [DryRun { object: key("pods", "web"), refusal }];
        ask(&items, &Delete { targets: &targets, dry_runs: &dry_runs, ..Delete::default() })
    };
    assert!(tried(None).assumes.is_empty());
    let refused = tried(Some((ErrorReason::WebhookDenied { webhook: "guard".into() }, "it is precious".into())));
    assert_eq!((refused.verdict(), refused.problems[0].roots[0].name.as_str()), (Verdict::Blocked, "guard"));
}

#[test]
fn an_object_selector_decides_whether_a_webhook_is_called() {
    let service = "- {apiVersion: v1, kind: Service, metadata: {name: other, namespace: ops}, spec: {}}\n";
    let dead = "clientConfig: {service: {namespace: ops, name: guard}},";
    for (backend, tier, verdict) in
        [(dead, "web", Verdict::Blocked), (dead, "db", Verdict::Clear), ("", "web", Verdict::Unknown)]
    {
        let items =
            [service, &webhook(&format!("{backend} objectSelector: {{matchLabels: {{tier: {tier}}}}}"))].concat();
        assert_eq!(forecast(&items, &[key("pods", "web")]).verdict(), verdict, "{backend} {tier}");
    }
}

#[test]
fn what_a_user_cannot_read_is_assumed_only_for_plain_objects_beside_pods_that_they_can() {
    let verdict = |hidden: Resource, target: ObjectKey| {
        let mut snapshot = whole("");
        let blind_spot = BlindSpot { summary: "It is forbidden.".to_owned(), remedy: String::new() };
        snapshot.blind_spots = vec![blind_spot.clone()];
        snapshot.omissions = vec![Omission { reason: Omitted::Forbidden([hidden].into()), blind_spot }];
        let engine = Engine::of_snapshot(&Options::default(), snapshot);
        let forecast = engine.query().forecast(&Delete { targets: &[target], ..Delete::default() });
        (forecast.verdict(), forecast.assumes.len())
    };
    assert_eq!(verdict(Resource::VALIDATING_WEBHOOKS, key("pods", "web")), (Verdict::Clear, 1));
    assert_eq!(verdict(Resource::VALIDATING_WEBHOOKS, ObjectKey::namespace_named("shop")), (Verdict::Unknown, 0));
    assert_eq!(verdict(Resource::PODS, key("pods", "web")), (Verdict::Unknown, 0));
}

#[test]
fn a_volume_goes_or_stays_by_its_reclaim_policy() {
    let items = "
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}, spec: {}}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: disk}
  spec: {claimRef: {namespace: shop, name: data}, persistentVolumeReclaimPolicy: Retain}
  status: {phase: Bound}
";
    let claim = [key("persistentvolumeclaims", "data")];
    let (retained, deleted) = (forecast(items, &claim), forecast(&items.replace("Retain", "Delete"), &claim));
    assert_eq!((retained.deletes.len(), left(&retained)), (1, vec!["disk"]));
    assert_eq!((deleted.deletes.len(), left(&deleted)), (2, vec![]));
}

#[test]
fn a_deleted_account_leaves_its_cluster_wide_binding() {
    let binding = "
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: admin}
  subjects: [{kind: ServiceAccount, namespace: shop, name: default}]
";
    assert_eq!(left(&forecast(binding, &[ObjectKey::namespace_named("shop")])), ["admin"]);
}

fn operator(name: &str, labels: &str) -> String {
    format!(
        "- {{apiVersion: v1, kind: Pod, metadata: {{name: {name}, namespace: ops, labels: {{{labels}}}}}, spec: {{}}, status: {{phase: Running}}}}\n"
    )
}

fn kustomization(name: &str, spec: &str) -> String {
    format!(
        "- {{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, \
         metadata: {{name: {name}, namespace: shop, finalizers: [finalizers.fluxcd.io]}}, spec: {{{spec}}}}}\n"
    )
}

fn applied_by(name: &str) -> String {
    format!("kustomize.toolkit.fluxcd.io/name: {name}, kustomize.toolkit.fluxcd.io/namespace: shop")
}

fn widget_of(deployer: &str) -> String {
    format!(
        "- {{apiVersion: example.com/v1, kind: Widget, metadata: {{name: cart, namespace: shop, labels: {{{}}}, finalizers: [example.com/x], \
         managedFields: [{{manager: widget-operator, fieldsV1: {{'f:metadata': {{'f:finalizers': {{'v:\"example.com/x\"': {{}}}}}}}}}}]}}}}\n",
        applied_by(deployer)
    )
}

const KUSTOMIZATIONS: &str = "kustomizations.kustomize.toolkit.fluxcd.io";

#[test]
fn an_order_waits_where_the_deployer_does_not() {
    let steps = |spec: &str| {
        let items = [
            operator("kustomize-controller", ""),
            operator("widget-operator", &applied_by("infra")),
            kustomization("infra", ""),
            kustomization("apps", spec),
            widget_of("apps"),
        ];
        let order = forecast(&items.concat(), &[key(KUSTOMIZATIONS, "apps"), key(KUSTOMIZATIONS, "infra")]).order;
        order.iter().flatten().map(|key| key.name.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(steps(""), ["apps", "cart", "infra"]);
    assert_eq!(steps("deletionPolicy: WaitForTermination"), ["apps", "infra"]);
}

#[test]
fn an_order_first_deletes_the_deployer_that_would_make_an_object_again() {
    let own = operator("widget-operator", "").replace("namespace: ops", "namespace: shop");
    let items = [operator("kustomize-controller", ""), own, kustomization("apps", ""), widget_of("apps")].concat();
    let order = forecast(&items, &[ObjectKey::namespace_named("shop")]).order;
    assert_eq!(order.iter().flatten().map(|key| key.name.as_str()).collect::<Vec<_>>(), ["apps", "cart", "shop"]);
}

#[test]
fn a_kustomization_deletes_only_the_labelled_objects_that_its_inventory_has() {
    let takes_cart = |id: &str| {
        let apps = kustomization("apps", "")
            .replace("spec: {}", &format!("status: {{inventory: {{entries: [{{id: {id}}}]}}}}"));
        let items = [operator("kustomize-controller", ""), apps, widget_of("apps")].concat();
        forecast(&items, &[key(KUSTOMIZATIONS, "apps")]).deletes.iter().any(|key| key.name == "cart")
    };
    assert_eq!(["shop_cart_example.com_Widget", "shop_other_example.com_Widget"].map(takes_cart), [true, false]);
}

#[test]
fn an_order_is_not_called_safe_if_an_owner_that_stays_may_make_an_object_again() {
    let own = operator("widget-operator", "").replace("namespace: ops", "namespace: shop");
    let owned = widget_of("none")
        .replace("finalizers: [", "ownerReferences: [{kind: Stack, name: all, uid: all}], finalizers: [");
    let forecast = forecast(&[own, owned].concat(), &[ObjectKey::namespace_named("shop")]);
    assert!(forecast.order_leaves_problems && forecast.order.len() == 2);
    assert!(forecast.assumes.iter().any(|it| it.summary.contains("does not recreate it")));
}

#[test]
fn a_store_whose_finalizer_shows_a_user_that_cannot_be_found_is_not_clear() {
    let store = "- {apiVersion: external-secrets.io/v1, kind: SecretStore, spec: {}, \
                 metadata: {name: vault, namespace: shop, finalizers: [secretstore.externalsecrets.io/finalizer]}}\n";
    let items = operator("external-secrets", "") + store;
    let problems = forecast(&items, &[key("secretstores.external-secrets.io", "vault")]).problems;
    assert!(problems.iter().any(|it| (it.verdict, it.cause) == (Verdict::Unknown, Cause::InUse)));
}

#[test]
fn a_deployer_whose_account_has_gone_leaves_everything() {
    let items =
        [operator("kustomize-controller", ""), kustomization("apps", "serviceAccountName: gone"), widget_of("apps")];
    let forecast = forecast(&items.concat(), &[key(KUSTOMIZATIONS, "apps")]);
    assert_eq!((forecast.verdict(), left(&forecast)), (Verdict::Harmful, vec!["cart"]));
}

#[test]
fn an_application_waits_for_a_confirmation_and_needs_its_project() {
    let items = "
- {apiVersion: v1, kind: ConfigMap, metadata: {name: keys, namespace: shop, annotations: {argocd.argoproj.io/sync-options: Prune=confirm}}}
- {apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: team, namespace: shop}}
- apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata: {name: app, namespace: shop, finalizers: [resources-finalizer.argocd.argoproj.io]}
  spec: {project: team}
  status: {resources: [{kind: ConfigMap, namespace: shop, name: keys}]}
";
    let items = [items, &operator("argocd-application-controller", "")].concat();
    let application = [key("applications.argoproj.io", "app")];
    assert_eq!(forecast(&items, &application).verdict(), Verdict::Clear);
    assert_eq!(forecast(&items.replace("Prune=", "Delete="), &application).verdict(), Verdict::Blocked);
    assert_eq!(forecast(&items, &[key("appprojects.argoproj.io", "team")]).verdict(), Verdict::Harmful);
}

#[test]
fn a_clean_up_goes_before_the_secret_that_it_logs_in_with() {
    let items = "
- {apiVersion: v1, kind: Secret, metadata: {name: token, namespace: shop}}
- {apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: vault, namespace: shop}, spec: {auth: {token: {name: token, key: t}}}}
- apiVersion: external-secrets.io/v1alpha1
  kind: PushSecret
  metadata: {name: push, namespace: shop, finalizers: [pushsecret.externalsecrets.io/finalizer]}
  spec: {deletionPolicy: Delete, secretStoreRefs: [{name: vault}]}
";
    let forecast =
        forecast(&[items, &operator("external-secrets", "")].concat(), &[ObjectKey::namespace_named("shop")]);
    assert_eq!(
        (forecast.verdict(), &forecast.order[0][..]),
        (Verdict::Unknown, &[key("pushsecrets.external-secrets.io", "push")][..])
    );
}

#[test]
fn a_load_balancer_with_no_finalizer_leaks_only_where_a_cloud_made_it() {
    let service = |name: &str, manager: &str| {
        format!(
            "- {{apiVersion: v1, kind: Service, metadata: {{name: {name}, namespace: shop, \
             managedFields: [{{manager: '{manager}', fieldsV1: {{'f:status': {{'f:loadBalancer': {{'f:ingress': {{}}}}}}}}}}]}}, \
             spec: {{type: LoadBalancer}}, status: {{loadBalancer: {{ingress: [{{ip: 192.0.2.1}}]}}}}}}\n"
        )
    };
    for (own, others, leaks) in [
        ("kube-controller-manager", "", true),
        ("", "cloud-controller-manager", true),
        ("", "allocator", false),
        ("allocator", "cloud-controller-manager", false),
    ] {
        let forecast =
            forecast(&[service("front", own), service("back", others)].concat(), &[key("services", "front")]);
        assert_eq!(
            forecast.problems.iter().any(|problem| problem.cause == Cause::LeakedLoadBalancer),
            leaks,
            "{own} {others}"
        );
    }
}
