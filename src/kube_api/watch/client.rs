//! Carries the requests of kube's watcher over our own session. Only their paths are taken, so it can send nothing but
//! a GET, and it gets a body only where the target allows that.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{Request, Response, StatusCode};
use futures_util::StreamExt;
use http_body_util::BodyExt;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

use super::{Outlet, Signal, Stop, Target};
use crate::kube_api::client::{Api, failed};

const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
const WHOLE: &str = "application/json";
/// The watcher asks again at once when a watch ends, however soon that is.
const MIN_WATCH_INTERVAL: Duration = Duration::from_secs(1);
/// etcd takes no object of more than a few megabytes.
const MAX_LINE_BYTES: usize = 32 << 20;

/// Takes the reason through kube, which knows only boxed errors.
#[derive(thiserror::Error)]
#[error("the request failed")]
pub struct Refusal(pub Stop);

impl std::fmt::Debug for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Refusal")
    }
}

struct Carrier {
    api: Api,
    target: Target,
    outlet: Outlet,
    next_watch: Mutex<Instant>,
}

pub fn for_kind(api: &Api, target: &Target, outlet: &Outlet) -> kube::Client {
    let next_watch = Mutex::new(Instant::now());
    let carrier = Arc::new(Carrier { api: api.clone(), target: target.clone(), outlet: outlet.clone(), next_watch });
    let service = tower::service_fn(move |request: Request<kube::client::Body>| {
        let (carrier, uri) = (carrier.clone(), request.uri().clone());
        async move {
            let is_watch = uri.query().is_some_and(|query| query.split('&').any(|pair| pair == "watch=true"));
            let path = uri.to_string();
            let body = if is_watch { carrier.watch(&path).await } else { carrier.list(&path).await };
            body.map(Response::new).map_err(Refusal)
        }
    });
    kube::Client::new(service, "")
}

impl Carrier {
    async fn list(&self, path: &str) -> Result<Body, Stop> {
        let accept = if self.target.request().wants_body() { WHOLE } else { METADATA_LIST };
        // A first page is tried again by starting over, which leaves room for other kinds meanwhile.
        let reply = if path.contains("continue=") {
            self.api.get(path, accept).await
        } else {
            self.api.get_once(path, accept).await
        };
        let reply = reply.and_then(|reply| reply.about(&self.target.resource));
        Ok(reply.map_err(Stop::Broken)?.body.into())
    }

    async fn watch(&self, path: &str) -> Result<Body, Stop> {
        let mut next_watch = self.next_watch.lock().await;
        sleep_until(*next_watch).await;
        *next_watch = Instant::now() + MIN_WATCH_INTERVAL;
        let accept = if self.target.request().wants_body() { WHOLE } else { METADATA };
        let response = self.api.stream(path, accept).await.map_err(Stop::Broken)?;
        match response.status() {
            StatusCode::FORBIDDEN => return Err(Stop::ListOnly { is_forbidden: true }),
            StatusCode::METHOD_NOT_ALLOWED => return Err(Stop::ListOnly { is_forbidden: false }),
            status if !status.is_success() => return Err(Stop::Broken(failed(format!("its watch gets {status}")))),
            _ => self.outlet.send(Signal::Watching).await,
        }
        let mut line_bytes = 0;
        let bounded = response.into_body().into_data_stream().map(move |chunk| {
            let chunk: Bytes = chunk.map_err(failed)?;
            line_bytes = memchr::memrchr(b'\n', &chunk).map_or(line_bytes + chunk.len(), |end| chunk.len() - end);
            if line_bytes > MAX_LINE_BYTES { Err(failed("an object is too large")) } else { Ok(chunk) }
        });
        Ok(Body::from_stream(bounded))
    }
}
