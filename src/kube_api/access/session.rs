//! A route to an API server with credentials that are kept fresh.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::{Request, Response, StatusCode, header};
use jiff::Timestamp;
use kube::client::Body;
use kube::config::AuthInfo;
use tokio::sync::Mutex;

use super::address::{Address, Scheme};
use super::credentials::{Credentials, Source, identity_of};
use super::kubeconfig::{Profile, User};
use super::tls::Trust;
use super::transport::{Answer, Route, SendError, Transport};
use super::{AccessError, proxy};

/// Requests that queue behind a failed renewal share its error, so that a broken plugin is not run for each.
const RENEWAL_PAUSE: Duration = Duration::from_secs(5);

pub struct Session {
    route: Route,
    state: Mutex<State>,
}

struct State {
    source: Source,
    current: Arc<Authenticated>,
    last_failure: Option<(Instant, SendError)>,
}

struct Authenticated {
    credentials: Credentials,
    transport: Transport,
}

impl Session {
    /// Gets the first credentials, and sends nothing to the server yet.
    pub async fn open(profile: &Profile) -> Result<Self, AccessError> {
        let route = route_of(profile)?;
        let (mut source, identity) = if is_private(&route) {
            (Source::choose(&profile.user, &profile.cluster, route.server.login.as_ref())?, identity_of(&profile.user)?)
        } else {
            (Source::Fixed(Credentials::default()), None)
        };
        let credentials = source.fetch().await?;
        let transport = Transport::new(&route, credentials.identity.as_ref().or(identity.as_ref()))?;
        let current = Arc::new(Authenticated { credentials, transport });
        Ok(Self { route, state: Mutex::new(State { source, current, last_failure: None }) })
    }

    /// The server's URL, without any login.
    pub fn server(&self) -> String {
        self.route.server.to_string()
    }

    /// After a 401 it renews the credentials, and asks once more if that gives other ones.
    pub async fn get(&self, path: &str, accept: &str, timeout: Duration) -> Result<Answer, SendError> {
        let first = self.authenticated(None).await?;
        let answer = self.get_as(&first, path, accept, timeout).await?;
        if answer.status != StatusCode::UNAUTHORIZED {
            return Ok(answer);
        }
        let second = self.authenticated(Some(&first)).await?;
        let (refused, renewed) = (&first.credentials, &second.credentials);
        if refused.authorization == renewed.authorization && refused.identity == renewed.identity {
            return Ok(answer);
        }
        self.get_as(&second, path, accept, timeout).await
    }

    /// A GET whose answer is read as it comes. After a 401 it renews the credentials for the next try.
    pub async fn stream(&self, path: &str, accept: &str, timeout: Duration) -> Result<Response<Body>, SendError> {
        let user = self.authenticated(None).await?;
        let response = user.transport.open(self.get_request(&user, path, accept)?, timeout).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            self.authenticated(Some(&user)).await?;
        }
        Ok(response)
    }

    /// The API server reads a delete's options from its body if it has one, and else from its query. Both say `dryRun`.
    pub async fn dry_run_delete(&self, path: &str, accept: &str, timeout: Duration) -> Result<Answer, SendError> {
        const OPTIONS: &str = r#"{"apiVersion":"v1","kind":"DeleteOptions","dryRun":["All"]}"#;
        let user = self.authenticated(None).await?;
        let mut request = Request::delete(format!("{}{path}?dryRun=All", self.route.server))
            .header(header::ACCEPT, accept)
            .header(header::CONTENT_TYPE, "application/json");
        if let Some(authorization) = &user.credentials.authorization {
            request = request.header(header::AUTHORIZATION, authorization);
        }
        user.transport.send(request.body(Vec::from(OPTIONS).into()).map_err(SendError::lasting)?, timeout).await
    }

    async fn get_as(
        &self,
        user: &Authenticated,
        path: &str,
        accept: &str,
        timeout: Duration,
    ) -> Result<Answer, SendError> {
        user.transport.send(self.get_request(user, path, accept)?, timeout).await
    }

    fn get_request(&self, user: &Authenticated, path: &str, accept: &str) -> Result<Request<Body>, SendError> {
        let mut request = Request::get(format!("{}{path}", self.route.server)).header(header::ACCEPT, accept);
        if let Some(authorization) = &user.credentials.authorization {
            request = request.header(header::AUTHORIZATION, authorization);
        }
        request.body(Vec::new().into()).map_err(SendError::lasting)
    }

    /// Renews credentials that have expired or been `refused`, unless another request has done so.
    async fn authenticated(&self, refused: Option<&Arc<Authenticated>>) -> Result<Arc<Authenticated>, SendError> {
        let mut state = self.state.lock().await;
        let has_expired = state.current.credentials.expires.is_some_and(|end| end <= Timestamp::now());
        if has_expired || refused.is_some_and(|refused| Arc::ptr_eq(refused, &state.current)) {
            if let Some((_, error)) = state.last_failure.as_ref().filter(|(at, _)| at.elapsed() < RENEWAL_PAUSE) {
                return Err(error.clone());
            }
            if let Err(error) = self.renew(&mut state).await.map_err(SendError::lasting) {
                state.last_failure = Some((Instant::now(), error.clone()));
                return Err(error);
            }
        }
        Ok(state.current.clone())
    }

    async fn renew(&self, state: &mut State) -> Result<(), AccessError> {
        let credentials = state.source.fetch().await?;
        // A connection keeps the certificate that it was opened with.
        let transport = if credentials.identity == state.current.credentials.identity {
            state.current.transport.clone()
        } else {
            Transport::new(&self.route, credentials.identity.as_ref())?
        };
        state.current = Arc::new(Authenticated { credentials, transport });
        Ok(())
    }
}

fn route_of(Profile { cluster, user, rotating_authority, .. }: &Profile) -> Result<Route, AccessError> {
    let trust = match rotating_authority {
        _ if cluster.skips_verification() => Trust::Anyone,
        Some(path) => Trust::Rotating(path.clone()),
        None => cluster.authority()?.map_or(Trust::System, Trust::Authorities),
    };
    let has_tls_settings = !matches!(trust, Trust::System) || user.has_certificate();
    let server = Address::of_server(cluster.server.text(), if has_tls_settings { Scheme::Https } else { Scheme::Http })
        .map_err(|problem| AccessError::Address { field: "server", problem })?;
    Ok(Route {
        proxy: proxy::choose(&server, cluster.proxy_url.get())?,
        server,
        trust,
        tls_server_name: cluster.tls_server_name.get().map(str::to_owned),
        impersonation: impersonation_of(user)?,
    })
}

fn impersonation_of(user: &User) -> Result<AuthInfo, AccessError> {
    let has_details = user.as_uid.is_set()
        || user.as_groups.as_ref().is_some_and(|groups| !groups.is_empty())
        || user.as_user_extra.as_ref().is_some_and(|extra| !extra.is_empty());
    if has_details && !user.impersonate.is_set() {
        return Err(AccessError::NobodyToImpersonate);
    }
    Ok(AuthInfo {
        impersonate: user.impersonate.get().map(str::to_owned),
        impersonate_uid: user.as_uid.get().map(str::to_owned),
        impersonate_groups: user.as_groups.clone(),
        impersonate_user_extra: user.as_user_extra.clone(),
        ..AuthInfo::default()
    })
}

/// Whether credentials may be sent. They never cross a network in the clear.
fn is_private(route: &Route) -> bool {
    route.server.scheme == Scheme::Https || route.proxy.iter().chain([&route.server]).all(Address::is_loopback)
}
