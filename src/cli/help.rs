//! What each `--help` says after its flags. `reference.rs` tests that every example parses.

pub const PROGRAM: &str = "\
Examples:
  # What is wrong in the current context's cluster?
  kubelimbo scan
  # Why will this namespace not go?
  kubelimbo explain ns shop
  # Flags may come before the command, as in kubectl
  kubelimbo --context prod -n shop preflight deploy web

Exit status: 0 done; 1 a gate failed, or preflight's verdict is not clear; 2 bad usage, unusable input, or a gate that \
could not see all that it needs.";

pub const SCAN: &str = "\
It reads the current context's cluster, unless --from, --baseline or --server is typed. Their variables do not count here.

Examples:
  # Report on the whole cluster
  kubelimbo scan
  # Fail a pipeline while anything in a namespace is still terminating
  kubelimbo scan --context staging -n preview-42 --fail-on pending-deletions

Exit status: 0 done; 1 a condition of --fail-on is true; 2 bad usage, a source that cannot be read, or a gate that \
could not see all that it needs.";

pub const REPLAY: &str = "\
Examples:
  # Report on a log and its rotated files
  kubelimbo replay /var/log/kubernetes/audit/
  # What was wrong at a past moment?
  kubelimbo replay audit.log.gz --at 2026-12-25T09:41:00Z
  # Report on a dump, with no log
  kubelimbo replay --baseline must-gather.tar.gz

Exit status: 0 done; 1 a condition of --fail-on is true; 2 bad usage, unusable input, or a gate on an export that says \
that it is incomplete.";

pub const EXPLAIN: &str = "\
It reads the current context's cluster, unless --from, --baseline or --server names another source.

Examples:
  # Why will this namespace not go?
  kubelimbo explain ns shop
  # Who holds this quota, and whom does it refuse?
  kubelimbo explain quota/compute -n shop
  # What happened to two claims, by the audit log?
  kubelimbo explain pvc data logs -n shop --from audit.log

Exit status: 0 done; 2 bad usage, a source that cannot be read, or an object that was not found.";

pub const PREFLIGHT: &str = "\
It deletes nothing. It reads the current context's cluster, unless --from, --baseline or --server names another source. \
Give it the arguments that you would give `kubectl delete`. Of those, --wait, --timeout, --now, --grace-period, -i and \
--dry-run=client change nothing here, and --force is refused.

Examples:
  # Would deleting this namespace hang?
  kubelimbo preflight ns shop
  # The same for what a selector, a kustomization or a chart's release stands for
  kubelimbo preflight deploy,pvc -l app=web -n shop
  kubelimbo preflight -k overlays/preview --ignore-not-found
  kubelimbo preflight --release web -n shop
  # Would these manifests fit their quotas?
  kubelimbo preflight --apply -R -f manifests/

Exit status: 0 clear; 1 blocked, harmful or unknown, unless --fail-on leaves that verdict out; 2 bad usage, a source \
that cannot be read, or an object that was not found.";

pub const QUOTAS: &str = "\
It reads the current context's cluster, unless --from, --baseline or --server names another source.

Examples:
  # How full are this namespace's quotas?
  kubelimbo quotas -n shop
  # Add them up by team, for a spreadsheet
  kubelimbo quotas --by-label team -o csv

Exit status: 0 done; 2 bad usage, or a source that cannot be read.";

pub const SERVE: &str = "\
Examples:
  # Follow an API server's audit log, and list the cluster for what is older than the log
  kubelimbo serve --follow /var/log/kubernetes/audit.log --kubeconfig reader.kubeconfig
  # Take the API server's audit webhook
  kubelimbo serve --webhook-listen :8443 --tls-cert crt --tls-key key --webhook-token-file tokens

Exit status: 0 stopped by SIGTERM or SIGINT; 2 it could not start, or could not go on.";

pub const FINDINGS: &str = "\
Examples:
  # Report on every cluster that the server has
  kubelimbo findings --server http://127.0.0.1:8080
  # Fail a pipeline if one cluster has an open finding or a risk
  kubelimbo findings --server http://127.0.0.1:8080 --cluster prod --fail-on findings,risks

Exit status: 0 done; 1 a condition of --fail-on is true; 2 bad usage, or a cluster that the server cannot answer for.";

pub const DISMISS: &str = "\
Examples:
  # The load balancer that this Service leaked has been deleted by hand
  kubelimbo dismiss svc broker-0 -n kafka --reason 'deleted it' --server http://127.0.0.1:8080

Exit status: 0 done; 2 bad usage, a server that refuses, or an object with no open finding.";

pub const POLICY: &str = "\
Examples:
  # Write a policy for the API server's --audit-policy-file
  kubelimbo policy > audit-policy.yaml
  # Add its rules to the policy that you have
  kubelimbo policy --merge audit-policy.yaml > merged.yaml";

pub const COMPLETIONS: &str = "\
Examples:
  # Then load it from ~/.bashrc with `source`
  kubelimbo completions bash > ~/.kubelimbo.bash";

pub const VERSION: &str = "\
Examples:
  # Also say whether this binary was built with Kafka
  kubelimbo version -o json";
