//! Sends HTTP requests to one server, and says in plain words why one failed.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::BoxError;
use axum::body::Bytes;
use axum::http::{HeaderMap, HeaderValue, Request, Response, StatusCode, Uri, header};
use http_body_util::{BodyExt, Limited};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use kube::config::AuthInfo;
use rustls::pki_types::ServerName;
use tower::{Layer, service_fn};

use super::address::{Address, Scheme};
use super::connector::{Connector, ProxyError};
use super::tls::{self, Identity, TlsError, Trust};
use super::{AccessError, proxy};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BODY_BYTES: usize = 256 << 20;
const USER_AGENT: &str = concat!("kubelimbo/", env!("CARGO_PKG_VERSION"));

/// All that it takes to reach a server, but for credentials.
pub struct Route {
    pub server: Address,
    pub proxy: Option<Address>,
    pub trust: Trust,
    pub tls_server_name: Option<String>,
    /// Only its fields for impersonation are set.
    pub impersonation: AuthInfo,
}

/// A pool of connections along one route.
#[derive(Clone)]
pub struct Transport(kube::Client);

pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// How long the headers took to come.
    pub delay: Duration,
    pub body: Bytes,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct SendError {
    message: String,
    /// The connection was refused or cut, as happens while a server restarts.
    pub is_dropped: bool,
}

impl Route {
    /// To a server that no kubeconfig describes.
    pub fn to(server: Address, trust: Trust) -> Result<Self, AccessError> {
        let proxy = proxy::choose(&server, None)?;
        Ok(Self { server, proxy, trust, tls_server_name: None, impersonation: AuthInfo::default() })
    }
}

impl Transport {
    pub fn new(route: &Route, identity: Option<&Identity>) -> Result<Self, AccessError> {
        let uses_tls = route.proxy.iter().chain([&route.server]).any(|hop| hop.scheme == Scheme::Https);
        let trust = if uses_tls { &route.trust } else { &Trust::Anyone };
        let name = route.tls_server_name.as_ref().unwrap_or(&route.server.host);
        let connector = Arc::new(Connector {
            server: route.server.clone(),
            proxy: route.proxy.clone(),
            server_name: ServerName::try_from(name.clone()).map_err(|_| TlsError::BadServerName)?,
            tls: Arc::new(trust.client_config(identity)?).into(),
        });

        let mut settings = kube::Config::new(Uri::default());
        settings.auth_info = route.impersonation.clone();
        settings.headers.push((header::USER_AGENT, HeaderValue::from_static(USER_AGENT)));
        if let Some(login) = connector.forwarding_proxy().and_then(|proxy| proxy.login.as_ref()) {
            settings.headers.push((header::PROXY_AUTHORIZATION, secret_header("the proxy's login", &login.basic())?));
        }
        let headers = settings.extra_headers_layer().map_err(|_| AccessError::NotAHeader("the user to impersonate"))?;

        let connect = service_fn(move |_: Uri| {
            let connector = connector.clone();
            Box::pin(async move {
                let connected = tokio::time::timeout(CONNECT_TIMEOUT, connector.connect()).await;
                connected.unwrap_or_else(|_| Err(BoxError::from("timed out while connecting")))
            })
        });
        let mut pool = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
        let pool = pool.pool_timer(TokioTimer::new()).build::<_, Body>(connect);
        Ok(Self(kube::Client::new(headers.layer(pool), "")))
    }

    /// Gives the answer as soon as its head has come. Its body may go on for as long as the server likes.
    pub async fn open(&self, request: Request<Body>, timeout: Duration) -> Result<Response<Body>, SendError> {
        match tokio::time::timeout(timeout, self.0.send(request)).await {
            Ok(outcome) => outcome.map_err(|error| SendError::caused_by(&error)),
            Err(_) => Err(SendError::lasting(format!("timed out after {timeout:?}"))),
        }
    }

    pub async fn send(&self, request: Request<Body>, timeout: Duration) -> Result<Answer, SendError> {
        let exchange = async {
            let asked = Instant::now();
            let (head, body) = self.0.send(request).await.map_err(|error| SendError::caused_by(&error))?.into_parts();
            let delay = asked.elapsed();
            let body = Limited::new(body, MAX_BODY_BYTES).collect().await;
            let body = body.map_err(|error| SendError::caused_by(&*error))?.to_bytes();
            Ok(Answer { status: head.status, headers: head.headers, delay, body })
        };
        let outcome = tokio::time::timeout(timeout, exchange).await;
        outcome.unwrap_or_else(|_| Err(SendError::lasting(format!("timed out after {timeout:?}"))))
    }
}

pub fn secret_header(what: &'static str, text: &str) -> Result<HeaderValue, AccessError> {
    let mut value = HeaderValue::from_str(text).map_err(|_| AccessError::NotAHeader(what))?;
    value.set_sensitive(true);
    Ok(value)
}

impl SendError {
    /// A failure that trying again would not mend.
    pub(super) fn lasting(error: impl ToString) -> Self {
        Self { message: error.to_string(), is_dropped: false }
    }

    /// The outer errors only say that a request failed. The innermost says why.
    fn caused_by(error: &(dyn Error + 'static)) -> Self {
        let chain: Vec<_> = std::iter::successors(Some(error), |error| cause_of(*error)).collect();
        let innermost = chain.last().copied().unwrap_or(error);
        let why = innermost.downcast_ref().map_or_else(|| innermost.to_string(), tls::describe);
        let message = match chain.iter().find(|error| error.is::<ProxyError>()) {
            Some(proxy) => format!("{proxy}: {why}"),
            None => why,
        };
        Self { message, is_dropped: chain.into_iter().any(is_dropped) }
    }
}

fn cause_of<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    // The `source` of an I/O error skips the error that it wraps.
    match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
        Some(wrapped) => Some(wrapped),
        None => error.source(),
    }
}

fn is_dropped(error: &(dyn Error + 'static)) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionRefused, ConnectionReset, UnexpectedEof};
    if let Some(error) = error.downcast_ref::<hyper::Error>() {
        return error.is_incomplete_message() || error.is_canceled() || error.is_closed();
    }
    let kind = error.downcast_ref::<io::Error>().map(io::Error::kind);
    matches!(kind, Some(BrokenPipe | ConnectionAborted | ConnectionRefused | ConnectionReset | UnexpectedEof))
}
