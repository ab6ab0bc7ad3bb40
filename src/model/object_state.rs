//! What is kept of an object's body: only what a rule needs.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use thin_vec::ThinVec;

use super::{Amounts, Declaration, DeletionRole, Duration, Hold, ObjectKey, Requisite, Tag, Text, Time, Uid};
use super::{Obstacle, StatedResources, Workload};

/// An object as one response showed it.
#[derive(Clone, Debug, PartialEq)]
pub struct ObjectState {
    pub key: ObjectKey,
    pub kind: Text,
    pub uid: Option<Uid>,
    /// `resourceVersion`, if it is a number. Aggregated APIs may use anything.
    pub version: Option<u64>,
    pub mark: Option<DeletionMark>,
    pub finalizers: ThinVec<Text>,
    pub owners: ThinVec<Owner>,
    pub report: Option<Box<StatusReport>>,
    pub relations: Option<Box<Relations>>,
    /// This is `None` if the response held only metadata, which does not mean that the spec was emptied.
    pub detail: Option<Detail>,
}

/// The worst that a terminating object's status says.
#[derive(Clone, Debug, PartialEq)]
pub struct StatusReport {
    pub text: Text,
    pub severity: Severity,
    /// The status itself dates it after the delete, or it speaks of deleting.
    pub is_recent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// The object is not ready, and the words are those of work in progress.
    Progress,
    /// Only its words, or the lack of any that mean progress, suggest an error.
    LikelyError,
    /// A field or a condition type that is kept for errors has it.
    Error,
}

/// What an object's body says of other objects and programs. Most objects have none of this.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Relations {
    /// Each finalizer that `managedFields` has, with its field manager.
    pub field_managers: Vec<(Text, Text)>,
    /// The deployer that its labels name.
    pub release: Option<ObjectKey>,
    /// The objects that it keeps in use, each as [`Relations::target`] gives it.
    pub uses: Vec<Uid>,
    /// The objects that its own status says it is reserved for.
    pub used_by: Vec<ObjectKey>,
    pub role: Option<Box<DeletionRole>>,
    /// A digest of the chart's release that its annotations name.
    pub chart_release: Option<Uid>,
    /// An annotation tells its deployer not to delete it.
    pub is_kept: bool,
    pub holds: Vec<Hold>,
    pub requisites: Vec<Requisite>,
    /// These are kept only for an object that an operator's finalizer holds.
    pub labels: Option<Vec<Tag>>,
}

impl Relations {
    /// An object's list of what it uses is cut short at this length.
    pub const MAX_USES: usize = 1_000;

    /// A reference often has no API group, so this leaves it out.
    pub fn target(plural: &str, namespace: &str, name: &str) -> Uid {
        Uid::of(&[plural, "/", namespace, "/", name].concat())
    }
}

/// `deletionTimestamp` and `deletionGracePeriodSeconds`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DeletionMark {
    /// The request's time plus the grace period.
    pub due: Time,
    pub grace_seconds: i64,
}

impl DeletionMark {
    pub fn grace(self) -> Duration {
        Duration::seconds(self.grace_seconds)
    }

    /// When the delete was made, to the second.
    pub fn set_at(self) -> Time {
        self.due - self.grace()
    }

    /// When quotas stop charging for a pod that is still there.
    pub fn end_of_charge(self) -> Time {
        self.due + self.grace()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Owner {
    pub uid: Uid,
    /// `blockOwnerDeletion`: a foreground delete of the owner waits for this dependent.
    pub blocks: bool,
}

/// The part of an object's state that depends on its kind.
#[derive(Clone, Debug, PartialEq)]
pub enum Detail {
    Plain,
    Pod(Box<Pod>),
    Service {
        charge: Arc<Charge>,
        is_load_balancer: bool,
    },
    /// A PersistentVolumeClaim or a ResourceClaim.
    Claim(Arc<Charge>),
    Volume {
        bound_to: Option<ObjectKey>,
    },
    Quota(Box<Quota>),
    /// Keys are `TYPE.FIELD.RESOURCE`, as in `Pod.max.cpu`.
    LimitRange(Amounts),
    Namespace(Box<Namespace>),
    Node {
        unreachable: bool,
        /// `status.allocatable`. It is empty if that is not known.
        allocatable: Amounts,
        traits: Option<Box<NodeTraits>>,
    },
    /// A StorageClass, a PriorityClass or a RuntimeClass.
    Class {
        is_default: bool,
        overhead: Amounts,
    },
    Job(Box<Job>),
    /// The names of a configuration's webhooks.
    Webhooks(ThinVec<Text>),
    /// What a deployer lists as its own.
    Inventory(ThinVec<Reference>),
    Declaration(Box<Declaration>),
    Workload(Box<Workload>),
}

/// What decides whether a DaemonSet runs on a node.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeTraits {
    pub labels: Vec<Tag>,
    pub taints: Vec<Taint>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Taint {
    pub key: Text,
    pub value: Text,
    pub effect: Text,
}

/// What an object adds to a quota besides being counted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Charge {
    pub amounts: Amounts,
    pub traits: Traits,
}

/// What quota scopes select by.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Traits {
    pub has_deadline: bool,
    pub best_effort: bool,
    pub cross_namespace_affinity: bool,
    /// A pod's priority class, or a claim's volume attributes classes.
    pub classes: Vec<Text>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pod {
    pub charge: Arc<Charge>,
    pub phase: Phase,
    /// This is empty until it is scheduled.
    pub node: Text,
    pub grace_seconds: i32,
    pub claims: ThinVec<ObjectKey>,
    pub service_account: Text,
    /// Its Deployment, StatefulSet, DaemonSet or Job. `None` for a bare pod.
    pub workload: Option<ObjectKey>,
    /// This is `None` while no container has restarted or failed to start.
    pub containers: Option<Box<ContainerFaults>>,
    /// The group that a gang scheduler places it with.
    pub pod_group: Option<ObjectKey>,
    pub obstacle: Option<Box<Obstacle>>,
    /// This is set if a LimitRange has given some of its containers defaults.
    pub stated: Option<Box<StatedResources>>,
    /// When its last container ended, if it has finished.
    pub finished: Option<Time>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ContainerFaults {
    pub restarts: u32,
    /// Why a container is not running, such as `CrashLoopBackOff`.
    pub down: Option<Text>,
}

impl Pod {
    /// Most of a cluster is replicas, so what a pod has in common with another of its workload is kept only once.
    pub fn share_with(&mut self, sibling: &Self) {
        self.workload.clone_from(&sibling.workload);
        if self.charge == sibling.charge {
            self.charge = sibling.charge.clone();
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Pending,
    Running,
    Finished,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Quota {
    /// `spec.hard`.
    pub declared: Amounts,
    /// `status.hard`, which admission enforces.
    pub hard: Amounts,
    pub used: Amounts,
    pub scopes: Vec<Scope>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Scope {
    pub name: Text,
    pub operator: Operator,
    pub values: Vec<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Namespace {
    pub spec_finalizers: Vec<Text>,
    /// A digest of its labels and annotations, which is what operators select namespaces by.
    pub profile: u64,
    /// It has one tag for each label and annotation.
    pub tags: Vec<Tag>,
    /// Its first labels in full, by which quotas are added up for a team.
    pub labels: Vec<(Text, Text)>,
    /// Its place in a quota system that keeps that in the Namespace itself.
    pub declaration: Option<Box<Declaration>>,
    /// The APIServices that discovery failed for.
    pub undiscovered: Vec<ObjectKey>,
    /// What its conditions say is left in it.
    pub remaining: Option<Text>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub outcome: Option<JobOutcome>,
    pub hook: Option<Hook>,
    /// Digests of its label values and release annotations, which often name what it works for.
    pub mentions: Vec<Uid>,
    /// The name of the CronJob that made it.
    pub cron_job: Option<Text>,
    pub is_suspended: bool,
    pub finished: Option<Time>,
    pub active_pods: u32,
    /// How many more pods it would run now. It is `None` if that is not known.
    pub lacking_pods: Option<u32>,
    /// The claims that its pods mount by name, until it has finished.
    pub claims: Vec<Text>,
}

/// When a deployer runs an object that is annotated as a hook.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hook {
    OnDelete,
    /// It runs on an install, an upgrade, a sync or a test.
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub enum JobOutcome {
    Succeeded,
    Failed(Text),
}

/// An object named by its kind instead of its resource.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub group: Text,
    pub kind: Text,
    pub namespace: Text,
    pub name: Text,
}
