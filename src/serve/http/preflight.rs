//! The route of `preflight`. It changes nothing, and is a POST only because a question may be long.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, Query as Parameters, Request, State};
use axum::http::StatusCode;
use serde::Deserialize;

use super::access::Caller;
use super::api::Api;
use super::clusters::wall_clock;
use super::error::HttpError;
use super::unread;
use crate::model::{BlindSpot, Time};
use crate::report::html::STALLED_AFTER;
use crate::report::tenant::Tenant;
use crate::report::{Answer, Asked, Origin, Question};
use crate::serve::worker::Status;

/// Each is looked up among all objects, on the thread that takes the cluster's events.
const MAX_OBJECTS: usize = 100;
/// Each manifest of `--apply` is held against each limit that the others set, on the same thread.
const MAX_MANIFESTS: usize = 2_000;
const MAX_LIMITS: usize = 500;
const MAX_PARTS: usize = 500;

#[derive(Deserialize)]
pub(super) struct Which {
    cluster: Option<String>,
}

pub(super) async fn answer(
    State(api): State<Arc<Api>>,
    Parameters(which): Parameters<Which>,
    request: Request,
) -> Result<Json<Answer>, HttpError> {
    let target = Caller::new(&api, request.headers())?.target(which.cluster.as_deref())?;
    let body = Bytes::from_request(request, &()).await.map_err(|it| HttpError(it.status(), it.body_text()))?;
    let question: Question = serde_json::from_slice(&body).map_err(|error| bad(format!("not a question: {error}")))?;
    if question.objects.len() > MAX_OBJECTS {
        return Err(bad(format!("name at most {MAX_OBJECTS} objects, or give their manifests")));
    }
    let limits: usize = question.apply.iter().map(|figures| figures.count_limits()).sum();
    if question.apply.len() > MAX_MANIFESTS || limits > MAX_LIMITS {
        return Err(bad(format!(
            "give at most {MAX_MANIFESTS} manifests, whose quotas and LimitRanges set at most {MAX_LIMITS} limits"
        )));
    }
    if question.apply.iter().any(|figures| figures.count_parts() > MAX_PARTS) {
        return Err(bad(format!(
            "a manifest may have at most {MAX_PARTS} containers, resources, claims and rules of placement"
        )));
    }
    target.check_namespace(question.namespace.as_deref())?;
    let origin = Origin::named(&target.worker.name);
    let (namespaces, token_name) = (target.namespaces.clone(), target.token_name.clone());
    let outcome = target.worker.preview(move |preview, status| {
        if let Some(reason) = &status.withheld {
            return Err(HttpError(StatusCode::CONFLICT, format!("{} {}", reason.summary, reason.remedy)));
        }
        let tenant = namespaces.as_ref().map(|namespaces| Tenant::new(preview.query, namespaces, token_name.as_ref()));
        let blind_spots = preview.source_blind_spots().chain(status.read_fault(preview.query).cloned());
        let blind_spots = blind_spots.chain(stall(preview.query.clock(), status)).collect();
        let answer = question.answer(&Asked { query: preview.query, tenant: tenant.as_ref(), blind_spots, origin });
        answer.map_err(|reason| bad(unread::qualified(reason, preview.query, status, tenant.is_some())))
    });
    outcome.await?.map(Json)
}

/// A pipeline must not pass on the strength of a stream that has stopped.
fn stall(newest: Option<Time>, status: &Status) -> Option<BlindSpot> {
    let is_delivering = status.last_delivery.is_some_and(|at| at.elapsed().as_secs_f64() < STALLED_AFTER.as_seconds());
    let newest = newest.filter(|newest| !is_delivering && wall_clock() - *newest > STALLED_AFTER)?;
    Some(BlindSpot {
        summary: format!("The newest event is from {}, and no more are arriving.", newest.brief()),
        remedy: "Mend the audit stream, or ask the cluster itself with --context.".to_owned(),
    })
}

fn bad(reason: String) -> HttpError {
    HttpError(StatusCode::BAD_REQUEST, reason)
}
