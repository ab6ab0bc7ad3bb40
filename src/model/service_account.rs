//! A service account's name, in each of the forms that Kubernetes gives it.

use super::{ObjectKey, Resource};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ServiceAccount<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
}

impl<'a> ServiceAccount<'a> {
    pub(super) const USER_PREFIX: &'static str = "system:serviceaccount:";
    const GROUP_PREFIX: &'static str = "system:serviceaccounts:";

    /// This is `None` for a user who is no service account.
    pub fn of_user(user: &'a str) -> Option<Self> {
        let names = user.strip_prefix(Self::USER_PREFIX)?;
        // A namespace is too short for `split_once` to repay its start.
        let colon = names.bytes().position(|byte| byte == b':')?;
        Some(Self { namespace: &names[..colon], name: &names[colon + 1..] })
    }

    pub fn user(self) -> String {
        [Self::USER_PREFIX, self.namespace, ":", self.name].concat()
    }

    /// The group of all the service accounts in its namespace.
    pub fn group(self) -> String {
        [Self::GROUP_PREFIX, self.namespace].concat()
    }

    /// This is `None` for any name but that of such a group.
    pub fn namespace_of_group(group: &str) -> Option<&str> {
        group.strip_prefix(Self::GROUP_PREFIX)
    }

    pub fn key(self) -> ObjectKey {
        Resource::SERVICE_ACCOUNTS.named(self.namespace, self.name)
    }
}
