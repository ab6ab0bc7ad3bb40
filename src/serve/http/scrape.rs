//! `GET /metrics`.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;

use super::access::Caller;
use super::api::{Api, rendered};
use super::error::HttpError;
use crate::serve::metrics::{self, Samples, declared};
use crate::serve::worker::View;
use crate::serve::worker::registry::SetAside;

pub async fn scrape(State(api): State<Arc<Api>>, headers: HeaderMap) -> Result<impl IntoResponse, HttpError> {
    // Metrics name every cluster and namespace, and whoever has a confined token could simply leave it out.
    let caller = if api.authenticator.has_confined_tokens() {
        let refusal = "metrics need a token that is not tied to namespaces";
        Caller::new(&api, &headers)?.limited_to(|scope| scope.namespaces.is_none(), refusal)?
    } else {
        Caller::unlimited(&api)
    };
    let is_alone = api.registry.all().len() == 1;
    let requests_of = |cluster: &str| {
        let mut samples = Samples::default();
        for entry in api.registry.requests.iter().filter(|entry| entry.key().0 == cluster) {
            samples.add(&declared::WEBHOOK_REQUESTS, &[&entry.key().1.to_string()], *entry.value() as f64);
        }
        samples
    };
    let clusters = caller.workers().into_iter().map(|worker| {
        let mut live = requests_of(&worker.name);
        live.add(&declared::JOURNAL_WRITABLE, &[], f64::from(u8::from(worker.can_write())));
        live.add(&declared::SET_ASIDE, &[], 0.0);
        live.add(&declared::PAGE_INFO, &[&api.url], 1.0);
        // Where every sender names its cluster, the one of `--cluster` is not a blind cluster but none at all.
        let is_in_use = |view: &Arc<View>| view.is_in_use() || is_alone || worker.name != *api.registry.default_name();
        (worker.name.clone(), Some(worker.view()).filter(is_in_use), live, worker.source_samples.load_full())
    });
    let mut clusters: Vec<_> = clusters.collect();
    for SetAside { name, .. } in caller.set_aside() {
        let mut live = requests_of(&name);
        live.add(&declared::SET_ASIDE, &[], 1.0);
        clusters.push((name, None, live, Arc::default()));
    }
    let text = rendered(move || {
        let samples = clusters.iter().flat_map(|(name, view, live, of_source)| {
            view.iter().map(|view| &view.samples).chain([live, of_source]).map(|samples| (name.as_str(), samples))
        });
        metrics::encode(&samples.collect::<Vec<_>>())
    });
    Ok(([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], text.await?))
}
