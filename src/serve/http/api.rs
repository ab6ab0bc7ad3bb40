//! The routes of the probes, the page and the API.

use std::sync::Arc;

use axum::extract::{Query as Parameters, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use serde::{Deserialize, Serialize};

use super::access::{Caller, Target};
use super::credentials::Authenticator;
use super::error::HttpError;
use super::listener::Peer;
use super::{clusters, preflight, scrape, unread};
use crate::engine::Query;
use crate::model::ObjectKey;
use crate::model::wording::list;
use crate::report::html::{self, Focus, Live};
use crate::report::tenant::Tenant;
use crate::report::{self, Selector};
use crate::serve::worker::registry::Registry;
use crate::serve::worker::{JournalEntry, Rejection};

const MAX_REASON: usize = 1000;

pub(super) struct Api {
    pub registry: Arc<Registry>,
    pub authenticator: Authenticator,
    /// Anyone may read if there is no token file.
    pub is_open: bool,
    /// Where people reach these routes.
    pub url: String,
    /// How events reach each of the server's sources.
    pub directions: Vec<String>,
}

#[derive(Deserialize)]
struct ReportQuery {
    cluster: Option<String>,
    namespace: Option<String>,
    output: Option<report::Format>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct QuotasQuery {
    cluster: Option<String>,
    namespace: Option<String>,
    by_label: Option<String>,
    output: Option<report::QuotasFormat>,
}

#[derive(Serialize, Deserialize)]
pub struct ExplainQuery {
    pub cluster: Option<String>,
    /// `RESOURCE/NAME`.
    pub object: String,
    pub namespace: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Dismissal {
    #[serde(flatten)]
    pub target: ExplainQuery,
    pub reason: String,
}

pub fn routes(
    registry: Arc<Registry>,
    authenticator: Authenticator,
    is_open: bool,
    url: String,
    directions: Vec<String>,
) -> Router {
    Router::new()
        .route("/", get(page))
        .route("/metrics", get(scrape::scrape))
        .route("/healthz", get(health))
        .route("/readyz", get(health))
        .route("/api/v1/clusters", get(list_clusters))
        .route("/api/v1/report", get(report))
        .route("/api/v1/quotas", get(quotas))
        .route("/api/v1/explain", get(explain))
        .route("/api/v1/preflight", post(preflight::answer))
        .route("/api/v1/dismiss", post(dismiss))
        .with_state(Arc::new(Api { registry, authenticator, is_open, url, directions }))
}

/// The port opens only once the state is recovered. A full disk leaves it ready, so that it is still scraped.
async fn health(State(api): State<Arc<Api>>) -> Result<&'static str, HttpError> {
    let reason = match api.registry.all().iter().find(|worker| !worker.is_running()) {
        None => return Ok("ok\n"),
        Some(_) if api.authenticator.has_confined_tokens() => "a cluster has stopped".to_owned(),
        Some(worker) => format!("cluster {} has stopped", worker.name),
    };
    Err(HttpError(StatusCode::SERVICE_UNAVAILABLE, reason))
}

async fn list_clusters(State(api): State<Arc<Api>>, headers: HeaderMap) -> Result<impl IntoResponse, HttpError> {
    Ok(Json(clusters::index(&Caller::new(&api, &headers)?).await))
}

async fn report(
    State(api): State<Arc<Api>>,
    Parameters(query): Parameters<ReportQuery>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, HttpError> {
    let target = Caller::new(&api, &headers)?.target(query.cluster.as_deref())?;
    let report = target.report(query.namespace.filter(|name| !name.is_empty())).await?;
    let text = rendered(move || match query.output {
        Some(format) => format.render_plain(&report),
        None => serde_json::to_string(&*report),
    });
    Ok(([(header::CONTENT_TYPE, query.output.unwrap_or(report::Format::Json).content_type())], text.await?))
}

async fn quotas(
    State(api): State<Arc<Api>>,
    Parameters(query): Parameters<QuotasQuery>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, HttpError> {
    let target = Caller::new(&api, &headers)?.target(query.cluster.as_deref())?;
    let report = target.report(query.namespace.filter(|name| !name.is_empty())).await?;
    let format = query.output.unwrap_or(report::QuotasFormat::Json);
    let text = rendered(move || {
        let by_label = query.by_label.as_deref().filter(|key| !key.is_empty());
        report::QuotaOverview::new(&report, by_label).render(format).map(|text| plain(&text))
    });
    Ok(([(header::CONTENT_TYPE, report::Format::from(format).content_type())], text.await?))
}

async fn page(
    State(api): State<Arc<Api>>,
    Parameters(query): Parameters<ReportQuery>,
    Parameters(focus): Parameters<Focus>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, HttpError> {
    let caller = Caller::new(&api, &headers)?;
    let live = Live { now: clusters::wall_clock(), clusters: caller.cluster_names(), sources: api.directions.clone() };
    let cluster = query.cluster.filter(|name| !name.is_empty());
    let (status, target) = match caller.target(cluster.as_deref()) {
        _ if cluster.is_none() && live.clusters.len() > 1 => (StatusCode::OK, None),
        // The index offers the right names to someone who has mistyped one.
        Err(HttpError(StatusCode::NOT_FOUND, _)) => (StatusCode::NOT_FOUND, None),
        target => (StatusCode::OK, Some(target?)),
    };
    let text = if let Some(target) = target {
        let report = target.report(None).await?;
        rendered(move || html::served_page(&report, &focus, &live)).await?
    } else {
        let index = clusters::index(&caller).await;
        rendered(move || html::index_page(&index, &live)).await?
    };
    // The page carries the rest of its policy, but this part counts only in a header.
    let headers = [(header::CONTENT_SECURITY_POLICY, "frame-ancestors 'none'"), (header::CACHE_CONTROL, "no-store")];
    Ok((status, headers, Html(text)))
}

async fn explain(
    State(api): State<Arc<Api>>,
    Parameters(query): Parameters<ExplainQuery>,
    Parameters(ReportQuery { output, .. }): Parameters<ReportQuery>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, HttpError> {
    use report::Format::{Csv, Html, Markdown, Table};
    let target = Caller::new(&api, &headers)?.target(query.cluster.as_deref())?;
    let (origin, format) = (report::Origin::named(&target.worker.name), output.unwrap_or(Table));
    if matches!(format, Csv | Html) {
        return Err(HttpError(StatusCode::BAD_REQUEST, format!("explain has no {} format", format.name())));
    }
    if !matches!(format, Table | Markdown) && target.namespaces.is_some() {
        return Err(HttpError(
            StatusCode::FORBIDDEN,
            "a token that is tied to namespaces gets explain only as a table or as Markdown".into(),
        ));
    }
    let story = with_object(&target, query, move |query, tenant, key| match tenant {
        Some(tenant) if format == Markdown => Ok(tenant.post_mortem(&key, &origin)),
        Some(tenant) => Ok(tenant.explain(&key, &origin)),
        None => format.explain(query, &key, &origin),
    });
    let story = story.await?.map_err(|error| HttpError(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?;
    Ok(([(header::CONTENT_TYPE, format.content_type())], if format == Table { plain(&story) } else { story }))
}

async fn dismiss(
    State(api): State<Arc<Api>>,
    Extension(peer): Extension<Peer>,
    headers: HeaderMap,
    Json(Dismissal { target: object, reason }): Json<Dismissal>,
) -> Result<String, HttpError> {
    let target = Caller::new(&api, &headers)?.target_to_change(object.cluster.as_deref())?;
    if reason.len() > MAX_REASON {
        return Err(HttpError(StatusCode::BAD_REQUEST, format!("the reason is longer than {MAX_REASON} bytes")));
    }
    let (open, key) = with_object(&target, object, |query, _, key| {
        let open = query.open_findings().into_iter().filter(|finding| finding.object == key);
        (open.map(|finding| format!("{} ({})", finding.kind, finding.cause)).collect::<Vec<_>>(), key)
    })
    .await?;
    if open.is_empty() {
        return Err(HttpError(StatusCode::NOT_FOUND, format!("{key} has no open finding")));
    }
    let answer = format!("Dismissed {} of {key} in {}.\n", list(open), report::Origin::named(&target.worker.name));
    let by = target.token_name.unwrap_or_else(|| format!("an unnamed caller at {}", peer.address).into());
    tracing::info!(cluster = %target.worker.name, object = %report::printable(&key.to_string()), %by, "dismissal");
    target.worker.submit(JournalEntry::Dismissal { key, reason: reason.into(), by: Some(by) })?.synced().await?;
    let secured = api.registry.handover.secure(&target.worker).await;
    secured
        .map_err(|error| HttpError(StatusCode::SERVICE_UNAVAILABLE, format!("the dismissal was made, but {error}")))?;
    target.worker.fresh_view().await;
    Ok(answer)
}

fn plain(styled: &str) -> String {
    anstream::adapter::strip_str(styled).to_string()
}

/// For a tenant, an object of another's is the same as one that does not exist.
async fn with_object<T: Send + 'static>(
    target: &Target,
    query: ExplainQuery,
    task: impl FnOnce(&Query<'_>, Option<&Tenant<'_>>, ObjectKey) -> T + Send + 'static,
) -> Result<T, HttpError> {
    let selector: Selector =
        query.object.parse().map_err(|rule: &str| HttpError(StatusCode::BAD_REQUEST, rule.to_owned()))?;
    let (namespaces, token_name) = (target.namespaces.clone(), target.token_name.clone());
    target.check_namespace(query.namespace.as_deref())?;
    let outcome = target.worker.preview(move |preview, status| {
        if let Some(reason) = &status.withheld {
            return Err(HttpError(StatusCode::CONFLICT, format!("{} {}", reason.summary, reason.remedy)));
        }
        let tenant = namespaces.as_ref().map(|namespaces| Tenant::new(preview.query, namespaces, token_name.as_ref()));
        let is_visible = |key: &ObjectKey| tenant.as_ref().is_none_or(|tenant| tenant.owns(key));
        let key = selector.resolve_among(preview.query, query.namespace.as_deref(), is_visible);
        let key = key.map_err(|hint| unread::qualified(hint, preview.query, status, tenant.is_some()));
        key.map(|key| task(preview.query, tenant.as_ref(), key)).map_err(|hint| HttpError(StatusCode::NOT_FOUND, hint))
    });
    outcome.await?
}

/// On a thread of its own, so that a large answer holds up neither connections nor decoding.
pub(super) async fn rendered<E: ToString>(
    render: impl FnOnce() -> Result<String, E> + Send + 'static,
) -> Result<String, HttpError> {
    static TURNS: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(2);
    let turn = TURNS.acquire().await;
    let (reply, answer) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || {
        let _ = reply.send(render().map_err(|error| HttpError(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())));
        drop(turn);
    });
    answer.await.map_err(|_| Rejection::Unavailable)?
}
