//! `dismiss`: closes a server's findings that someone has dealt with.

use std::process::ExitCode;

use clap::Args;

use super::client::Remote;
use super::object_words::Words;
use super::{Failure, UNUSABLE, console};
use crate::serve::{Dismissal, ExplainQuery};

#[derive(Args)]
pub struct Dismiss {
    /// The objects whose findings to close, as TYPE NAME... or TYPE/NAME...
    #[arg(value_name = "OBJECT", required = true)]
    objects: Vec<String>,
    /// Their namespace [default: the one that has the name]
    #[arg(short, long, env = "KUBELIMBO_NAMESPACE", value_name = "NS")]
    namespace: Option<String>,
    /// Their cluster, if the server has several
    #[arg(long, env = "KUBELIMBO_CLUSTER", value_name = "NAME")]
    cluster: Option<String>,
    /// What was done about it; this is kept with the resolved finding
    #[arg(long, env = "KUBELIMBO_REASON", value_name = "TEXT", default_value = "no reason was given")]
    reason: String,
    #[command(flatten)]
    remote: Remote,
}

/// As in kubectl, an object that fails does not stop the others.
pub fn run(Dismiss { objects, namespace, cluster, reason, remote }: &Dismiss) -> Result<ExitCode, Failure> {
    let mut status = ExitCode::SUCCESS;
    for object in Words::parse(objects)?.into_named()? {
        let namespace = namespace.clone().filter(|name| !name.is_empty());
        let target = ExplainQuery { cluster: cluster.clone(), object: object.to_string(), namespace };
        match remote.dismiss(&Dismissal { target, reason: reason.clone() }) {
            Ok(text) => console::print(&text)?,
            Err(error) => {
                console::error(&error.to_string());
                status = ExitCode::from(UNUSABLE);
            }
        }
    }
    Ok(status)
}
