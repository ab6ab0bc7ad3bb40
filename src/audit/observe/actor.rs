//! Reads who made a request.

use super::call::Call;
use super::memo::Memo;
use crate::audit::{AuditEvent, Json, Layout};
use crate::model::ServiceAccount;
use crate::model::{Actor, Agent, ObjectKey, PodToken, Resource, SharedActor, Uid, term};

const INTERACTIVE_TOOLS: [&str; 10] =
    ["kubectl", "oc/", "oc.exe/", "k9s", "curl/", "Mozilla/", "Lens", "Headlamp", "dashboard/", "python-requests/"];
const CONTROL_PLANE_TOOLS: [&str; 2] = ["kube-controller-manager/", "kube-apiserver/"];
const CONTROL_PLANE_USERS: [&str; 2] = ["system:kube-controller-manager", "system:apiserver"];
/// The API server cuts a field manager's name to this length.
const MAX_PROGRAM_BYTES: usize = 128;
const ANNOTATIONS: Layout<1, 1> = Layout::after(r#"{"authorization.k8s.io/decision":"allow""#, [REASON], [REASON]);
const REASON: &str = "authorization.k8s.io/reason";

thread_local! {
    static ACTORS: Memo<SharedActor, 4> = Memo::of(|pieces| actor(pieces).into());
}

pub fn read(event: &AuditEvent<'_>, call: &Call<'_>) -> SharedActor {
    // A refusal shows no binding that works, and the control plane's bindings are not kept.
    let is_needless = call.code == 403 || is_one_of(&event.user_agent.str(), &CONTROL_PLANE_TOOLS);
    let annotations = if is_needless { event.annotations.absent() } else { event.annotations };
    let [reason] = annotations.pick_from(&ANNOTATIONS);
    ACTORS.with(|memo| memo.read([event.user, event.impersonated_user, event.user_agent, reason]))
}

fn actor([account, impersonated, user_agent, reason]: [Json<'_>; 4]) -> Actor {
    let (user, user_agent) = (account.get("username").term(), user_agent.str());
    let agent = agent(&user, &user_agent);
    let impersonated = impersonated.exists().then(|| impersonated.get("username").term());
    let program = user_agent.split(['/', ' ']).next().unwrap_or_default();
    let program = term(&program[..program.floor_char_boundary(MAX_PROGRAM_BYTES)]);
    let mut actor = Actor { user, impersonated, agent, program, pod: None, binding: None, role: None };
    if let Some(ServiceAccount { namespace, .. }) =
        ServiceAccount::of_user(&actor.user).filter(|_| agent != Agent::ControlPlane)
    {
        actor.pod = pod_token(namespace, account.get("extra"));
        (actor.binding, actor.role) = binding(&reason.str()).unzip();
    }
    actor
}

fn agent(user: &str, user_agent: &str) -> Agent {
    if is_one_of(user_agent, &INTERACTIVE_TOOLS) {
        Agent::Interactive
    } else if is_one_of(user_agent, &CONTROL_PLANE_TOOLS) || CONTROL_PLANE_USERS.contains(&user) {
        Agent::ControlPlane
    } else {
        Agent::Other
    }
}

fn is_one_of(user_agent: &str, tools: &[&str]) -> bool {
    tools.iter().any(|tool| user_agent.starts_with(tool))
}

fn pod_token(namespace: &str, extra: Json<'_>) -> Option<PodToken> {
    let [name, uid] = extra.pick(["authentication.kubernetes.io/pod-name", "authentication.kubernetes.io/pod-uid"]);
    let key = Resource::PODS.named(namespace, &name.items().next()?.str());
    Some(PodToken { key, uid: uid.items().next().map(|uid| Uid::of(&uid.str())) })
}

/// Takes the binding from `RBAC: allowed by RoleBinding "NAME/NAMESPACE" of Role ...`, which the [RBAC authorizer]
/// writes.
///
/// [RBAC authorizer]: https://github.com/kubernetes/kubernetes/blob/master/plugin/pkg/auth/authorizer/rbac/rbac.go
fn binding(reason: &str) -> Option<(ObjectKey, ObjectKey)> {
    let mut parts = reason.strip_prefix("RBAC: allowed by ")?.split('"');
    let (kind, name, role_kind, role) = (parts.next()?, parts.next()?, parts.next()?, parts.next()?);
    let binding = if kind.starts_with("Cluster") {
        Resource::CLUSTER_ROLE_BINDINGS.named("", name)
    } else {
        let (name, namespace) = name.rsplit_once('/')?;
        Resource::ROLE_BINDINGS.named(namespace, name)
    };
    let role = if role_kind.contains("Cluster") {
        Resource::CLUSTER_ROLES.named("", role)
    } else {
        Resource::ROLES.named(&binding.namespace, role)
    };
    Some((binding, role))
}
