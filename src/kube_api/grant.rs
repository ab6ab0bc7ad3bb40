//! The RBAC rules that would let a user read what is forbidden.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::model::Resource;
use crate::model::wording::{count, list};
use crate::products::holds_credentials;

const MAX_KINDS: usize = 60;
/// A user who lacks more of Kubernetes' own kinds than this needs the whole role, and not a few rules.
const MAX_BUILT_IN_KINDS: usize = 6;

/// The remedy for kinds that may not be read. Its rules are JSON, which is also YAML. None is for credentials.
pub fn advise_grant<'a>(forbidden: impl IntoIterator<Item = &'a Resource>) -> String {
    let forbidden: BTreeSet<_> = forbidden.into_iter().collect();
    let (withheld, mut wanted): (Vec<_>, Vec<_>) = forbidden.into_iter().partition(|kind| holds_credentials(kind));
    let mut sentences = Vec::new();
    if !withheld.is_empty() {
        sentences.push(format!("Leave {} forbidden, since they hold credentials.", list(withheld)));
    }
    if wanted.iter().filter(|kind| kind.is_built_in()).count() > MAX_BUILT_IN_KINDS {
        sentences.push("For Kubernetes' own kinds, have the role in deploy/roles/scan.yaml granted.".to_owned());
        wanted.retain(|kind| !kind.is_built_in());
    }
    if wanted.len() > MAX_KINDS {
        let left_out = count(wanted.split_off(MAX_KINDS).len(), "more kind");
        sentences.push(format!("The rules for {left_out} are given once these are granted."));
    }
    if !wanted.is_empty() {
        let rules = rules_for(&wanted);
        sentences.push(format!("Add these rules to the ClusterRole, or to the chart's listing.extraRules: {rules}"));
    }
    sentences.join(" ")
}

/// Each group has its own rule, since a rule grants every pairing of its groups and its resources.
fn rules_for(kinds: &[&Resource]) -> Value {
    let mut by_group: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for kind in kinds {
        by_group.entry(kind.group.as_str()).or_default().push(kind.plural.as_str());
    }
    let verbs = ["get", "list", "watch"];
    by_group
        .iter()
        .map(|(group, plurals)| json!({"apiGroups": [group], "resources": plurals, "verbs": verbs}))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn advice<T: AsRef<str>>(names: &[T]) -> String {
        advise_grant(&names.iter().map(|name| Resource::parse(name.as_ref())).collect::<Vec<_>>())
    }

    fn rules(advice: &str) -> Value {
        serde_json::from_str(advice.split_once("extraRules: ").unwrap().1).unwrap()
    }

    #[test]
    fn a_custom_kind_named_secrets_does_not_grant_the_real_ones() {
        let advice = advice(&["secrets", "nodes", "secrets.example.com", "widgets.example.com"]);
        let verbs = ["get", "list", "watch"];
        let expected = json!([
            {"apiGroups": [""], "resources": ["nodes"], "verbs": verbs},
            {"apiGroups": ["example.com"], "resources": ["secrets", "widgets"], "verbs": verbs},
        ]);
        assert_eq!(rules(&advice), expected);
    }

    #[test]
    fn credentials_get_no_rule() {
        for name in ["secrets", "oauthaccesstokens.oauth.openshift.io", "tokens.management.cattle.io"] {
            assert_eq!(advice(&[name]), format!("Leave {name} forbidden, since they hold credentials."));
        }
    }

    #[test]
    fn a_user_with_few_rights_is_sent_to_the_role() {
        let own = ["nodes", "pods", "services", "namespaces", "events", "jobs.batch", "deployments.apps"];
        let advice = advice(&[&own[..], &["widgets.example.com"]].concat());
        assert!(advice.contains("deploy/roles/scan.yaml"));
        assert_eq!(rules(&advice).as_array().unwrap().len(), 1);
    }

    #[test]
    fn it_says_how_many_kinds_are_left_out() {
        let advice = advice(&(0..MAX_KINDS + 2).map(|number| format!("kind{number}.example.com")).collect::<Vec<_>>());
        assert!(advice.contains("2 more kinds"));
        assert_eq!(rules(&advice)[0]["resources"].as_array().unwrap().len(), MAX_KINDS);
    }
}
