//! The story of one of a tenant's objects.

use super::Tenant;
use crate::model::wording::list;
use crate::model::{ObjectKey, Time};
use crate::report::explain::quota_story;
use crate::report::post_mortem::Subject;
use crate::report::terminal::{ALARM, BOLD, PLAIN, TerminalText};
use crate::report::{Origin, Report, evidence, markdown, refusals};

impl Tenant<'_> {
    /// The post-mortem of one object, from the tenant's part of the report alone.
    pub fn post_mortem(&self, key: &ObjectKey, origin: &Origin) -> String {
        let subject = Subject { key, workload: self.query.holder_of(key), deeds: Vec::new() };
        markdown::about(&self.part_of(Report::of(self.query, origin, None)), &subject)
    }

    /// It is shorter than the whole story, whose chains and controllers may be anyone's.
    pub fn explain(&self, key: &ObjectKey, origin: &Origin) -> String {
        let mut out = TerminalText::default();
        let object = self.query.object(key);
        let state = match (object.as_ref().map(|object| &object.deletion), self.query.finished_deletion(key)) {
            (Some(Some(deletion)), _) => format!("has been terminating since {}", deletion.requested_at.brief()),
            (Some(None), _) => "exists, and was not being deleted".to_owned(),
            (None, Some(_)) => "is gone".to_owned(),
            (None, None) => "has not been seen itself, and is only named in findings or pools".to_owned(),
        };
        out.text(BOLD, "", &format!("{key} {state}."));
        out.text(PLAIN, "  In      ", &origin.with_address());
        if let Some(now) = self.query.judged() {
            out.text(PLAIN, "  As of   ", &now.brief());
        }
        if let Some(object) = object.filter(|object| !object.finalizers.is_empty()) {
            out.text(PLAIN, "  Finalizers ", &list(object.finalizers.iter().map(|finalizer| &finalizer.name)));
        }
        if self.namespaces.contains(key.home()) {
            let whole = quota_story::refusals(self.query, key, &origin.destination);
            let own: Vec<_> = whole.iter().filter_map(|refusal| self.refusal(refusal)).collect();
            refusals::write(&mut out, &Vec::from_iter(&own), self.query.judged().unwrap_or(Time::MIN));
            quota_story::write_own_share(&mut out, self.query, key);
            for quota in quota_story::quotas(self.query, key, &own) {
                quota_story::write_usage(&mut out, self.query, &quota, key);
            }
        }
        let findings = self.query.open_findings().into_iter().chain(self.query.resolved_findings());
        for finding in findings.filter(|finding| finding.object == *key).filter_map(|finding| self.finding(finding)) {
            out.blank();
            let title = format!("{} ({}), since {}", finding.kind, finding.cause, finding.since.brief());
            match finding.until {
                Some(until) => out.text(BOLD, "", &format!("RESOLVED {title}, until {}", until.brief())),
                None => out.text(ALARM, "", &title),
            }
            out.text(PLAIN, "  ", &finding.summary);
            for item in finding.evidence {
                evidence::write(&mut out, &item);
            }
            if finding.until.is_none() {
                out.text(PLAIN, "  Next: ", &finding.remedy.advice);
                out.command("    ", &finding.remedy.command);
            }
        }
        out.finish()
    }
}
