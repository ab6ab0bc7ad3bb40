//! The flags that choose a cluster and a user, as kubectl's do.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::BoolishValueParser;

use super::Failure;
use super::flag_error::FlagError;
use crate::kube_api::{Context, Overrides};
use crate::report::KubectlFlag;

#[derive(Args)]
#[command(next_help_heading = "Connecting to a cluster, as in kubectl")]
pub struct Connection {
    /// The kubeconfig to read the cluster with [default: KUBECONFIG, or ~/.kube/config]
    #[arg(long, env = "KUBELIMBO_KUBECONFIG", value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use [default: the current one]
    #[arg(long, env = "KUBELIMBO_CONTEXT", value_name = "NAME")]
    context: Option<String>,
    /// The kubeconfig user to log in as [default: the context's]
    #[arg(long, env = "KUBELIMBO_USER", value_name = "NAME")]
    user: Option<String>,
    /// A bearer token for the cluster's API server
    #[arg(long, env = "KUBELIMBO_TOKEN", hide_env_values = true, allow_hyphen_values = true)]
    token: Option<String>,
    /// Read the cluster as this user or service account
    #[arg(long = "as", env = "KUBELIMBO_AS", value_name = "USER")]
    as_user: Option<String>,
    /// A group for --as; repeatable
    #[arg(long, env = "KUBELIMBO_AS_GROUP", value_name = "GROUP")]
    as_group: Vec<String>,
    /// The UID for --as
    #[arg(long, env = "KUBELIMBO_AS_UID", value_name = "UID")]
    as_uid: Option<String>,
    /// Trust the API server's certificate if a CA in this file signed it
    #[arg(long, env = "KUBELIMBO_CERTIFICATE_AUTHORITY", value_name = "FILE")]
    certificate_authority: Option<PathBuf>,
    /// The name to expect in the API server's certificate [default: its host's]
    #[arg(long, env = "KUBELIMBO_TLS_SERVER_NAME", value_name = "NAME")]
    tls_server_name: Option<String>,
    /// Accept any certificate from the API server, which lets others pose as it
    #[arg(long, env = "KUBELIMBO_INSECURE_SKIP_TLS_VERIFY", value_name = "BOOL", value_parser = BoolishValueParser::new())]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    insecure_skip_tls_verify: Option<bool>,
    /// How long to wait for each request to the API server; 0 is no limit [default: 1m]
    #[arg(long, env = "KUBELIMBO_REQUEST_TIMEOUT", value_name = "DURATION", value_parser = request_timeout)]
    request_timeout: Option<Duration>,
}

impl Connection {
    pub async fn open(&self) -> Result<Context, Failure> {
        if self.certificate_authority.is_some() && self.insecure_skip_tls_verify == Some(true) {
            return Err(FlagError::AuthorityAndInsecure.into());
        }
        Ok(Context::open(self.kubeconfig.as_deref(), self.context(), &self.overrides()).await?)
    }

    fn context(&self) -> Option<&str> {
        self.context.as_deref().filter(|name| !name.is_empty())
    }

    fn overrides(&self) -> Overrides {
        // As in kubectl, an empty flag is not set.
        let given = |flag: &Option<String>| flag.clone().filter(|value| !value.is_empty());
        Overrides {
            user: given(&self.user),
            token: given(&self.token),
            impersonate: given(&self.as_user),
            impersonate_uid: given(&self.as_uid),
            impersonate_groups: self.as_group.iter().filter(|group| !group.is_empty()).cloned().collect(),
            certificate_authority: self.certificate_authority.clone(),
            tls_server_name: given(&self.tls_server_name),
            skips_verification: self.insecure_skip_tls_verify,
            request_timeout: self.request_timeout,
        }
    }

    /// The flags that make kubectl reach the same cluster as the same user, from any folder. A token is left out, since
    /// they are printed.
    pub fn kubectl_flags(&self) -> Vec<KubectlFlag> {
        let overrides = self.overrides();
        let paths = [("--kubeconfig", &self.kubeconfig), ("--certificate-authority", &self.certificate_authority)];
        let paths = paths.into_iter().filter_map(|(name, path)| Some(KubectlFlag::with_path(name, path.as_ref()?)));
        let words = [
            ("--context", self.context()),
            ("--user", overrides.user.as_deref()),
            ("--tls-server-name", overrides.tls_server_name.as_deref()),
            ("--as", overrides.impersonate.as_deref()),
            ("--as-uid", overrides.impersonate_uid.as_deref()),
        ];
        let groups = overrides.impersonate_groups.iter().map(|group| ("--as-group", Some(group.as_str())));
        let words = words.into_iter().chain(groups).filter_map(|(name, value)| Some(KubectlFlag::new(name, value?)));
        // `=false` matters too, since it overrides the kubeconfig.
        let skips = self.insecure_skip_tls_verify;
        let skips = skips.map(|skips| KubectlFlag::new("--insecure-skip-tls-verify", &skips.to_string()));
        paths.chain(words).chain(skips).collect()
    }
}

/// As in kubectl, a bare number is seconds, and zero is no limit.
fn request_timeout(text: &str) -> Result<Duration, String> {
    let length = match text.parse::<u32>() {
        Ok(seconds) => Duration::from_secs(seconds.into()),
        Err(_) => Duration::from_secs_f64(text.parse::<crate::model::Duration>()?.as_seconds()),
    };
    Ok(if length.is_zero() { Duration::MAX } else { length })
}

#[cfg(test)]
mod tests {
    use clap::{Command, FromArgMatches};

    use super::*;

    #[test]
    fn printed_commands_carry_every_flag_that_chooses_a_cluster_or_a_user_but_no_token() {
        let carried = "--kubeconfig=/k --certificate-authority=/ca --context=c --user=u --tls-server-name=n --as=a \
                       --as-uid=1 --as-group=g --as-group=h --insecure-skip-tls-verify=false";
        let line = format!("scan {carried} --token secret --request-timeout 5");
        let matches = Connection::augment_args(Command::new("scan")).get_matches_from(line.split(' '));
        let flags = Connection::from_arg_matches(&matches).unwrap().kubectl_flags();
        let words: Vec<_> = flags.iter().map(|flag| format!("{}={}", flag.name, flag.value)).collect();
        assert_eq!(words.join(" "), carried);
    }

    #[test]
    fn a_request_timeout_is_written_as_for_kubectl() {
        let lengths = ["5", "1.5s", "2m", "0", "0s"].map(|text| request_timeout(text).unwrap().as_millis());
        assert_eq!(lengths, [5000, 1500, 120_000, Duration::MAX.as_millis(), Duration::MAX.as_millis()]);
        assert!(request_timeout("-1").is_err());
    }
}
