//! Asks a running server, for `findings`, `quotas`, `explain`, `preflight` and `dismiss`.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use axum::http::{Method, Request, StatusCode, header, request};
use clap::Args;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::audit;
use crate::kube_api::HttpAnswer;
use crate::kube_api::web::{self, WebError};
use crate::model::wording::without_credentials;
use crate::report::{Answer, Format, Question, printable, yaml};
use crate::serve::{Dismissal, ExplainQuery};

const TIMEOUT: Duration = Duration::from_secs(30);

/// The first field of a variant is the server's URL without its login, or the token's file.
#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    #[error("name the server with --server URL")]
    NoServer,
    #[error("--server {0} is not an http or https URL")]
    BadUrl(String),
    #[error("cannot read --token-file {0}: {1}")]
    TokenFile(PathBuf, io::Error),
    #[error("--token-file {0}: it has no token")]
    NoToken(PathBuf),
    #[error("the question cannot be written as JSON: {0}")]
    Question(serde_json::Error),
    #[error("cannot reach {0}: {1}")]
    Unreachable(String, Box<WebError>),
    #[error("{0}: {1}; pass it with --token-file")]
    Unauthorized(String, String),
    #[error("{0} answered {1}: {2}")]
    Refused(String, StatusCode, String),
    #[error(
        "{0} did not answer in {1} format; check that --server is a kubelimbo server, and no older than this program"
    )]
    OtherFormat(String, &'static str),
    #[error("{0} does not look like a kubelimbo server; for a Kubernetes cluster, use --context ({1})")]
    Foreign(String, serde_json::Error),
    #[error("the server has no cluster that this token may read")]
    NoCluster,
}

#[derive(Args)]
#[command(next_help_heading = super::source::SOURCE_HEADING)]
pub struct Remote {
    /// Ask a running `kubelimbo serve` at its --listen address, such as http://127.0.0.1:8080
    #[arg(long, env = "KUBELIMBO_SERVER", value_name = "URL", hide_env_values = true)]
    pub server: Option<String>,
    /// A file that holds a token for --server
    #[arg(long, env = "KUBELIMBO_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
}

impl Remote {
    pub fn explain(&self, query: &ExplainQuery, format: Format) -> Result<String, RemoteError> {
        let pairs = [
            ("object", Some(&query.object)),
            ("namespace", query.namespace.as_ref()),
            ("cluster", query.cluster.as_ref()),
        ];
        let pairs: Vec<_> = pairs.into_iter().filter_map(|(key, value)| Some((key, value?.as_str()))).collect();
        self.rendered("explain", &pairs, format)
    }

    /// What a route gives in the form that was asked for.
    pub fn rendered(&self, route: &str, query: &[(&str, &str)], format: Format) -> Result<String, RemoteError> {
        // YAML is made here, so that whatever answers cannot put control characters in it.
        if format == Format::Yaml {
            let json = self.rendered(route, query, Format::Json)?;
            return yaml(&json).map_err(|error| RemoteError::Foreign(self.name(), error));
        }
        let response = self.get(route, &[query, &[("output", format.name())]].concat())?;
        // An older server ignores `output`, and a proxy may answer with a page of its own.
        let content_type = response.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
        if content_type.and_then(|value| value.split(';').next()) != format.content_type().split(';').next() {
            return Err(RemoteError::OtherFormat(self.name(), format.name()));
        }
        Ok(match format {
            Format::Json | Format::Html => printable_json(&text(&response)),
            Format::Table | Format::Yaml | Format::Markdown | Format::Csv => printable_text(&text(&response)),
        })
    }

    pub fn json<T: DeserializeOwned>(&self, route: &str, query: &[(&str, &str)]) -> Result<T, RemoteError> {
        self.parse(&text(&self.get(route, query)?))
    }

    fn parse<T: DeserializeOwned>(&self, text: &str) -> Result<T, RemoteError> {
        serde_json::from_str(text).map_err(|error| RemoteError::Foreign(self.name(), error))
    }

    /// The text comes without styles, since whatever answers must not be able to drive the terminal.
    pub fn preflight(&self, question: &Question, cluster: Option<&str>) -> Result<Answer, RemoteError> {
        let response = self.post("preflight", cluster.map(|name| ("cluster", name)).as_slice(), question)?;
        let mut answer: Answer = self.parse(&printable_json(&text(&response)))?;
        answer.text = printable_text(&anstream::adapter::strip_str(&answer.text).to_string());
        Ok(answer)
    }

    pub fn dismiss(&self, dismissal: &Dismissal) -> Result<String, RemoteError> {
        Ok(printable_text(&text(&self.post("dismiss", &[], dismissal)?)))
    }

    fn get(&self, route: &str, query: &[(&str, &str)]) -> Result<HttpAnswer, RemoteError> {
        self.send(&self.url(route, query)?, Request::builder(), Vec::new())
    }

    fn post(&self, route: &str, query: &[(&str, &str)], body: &impl Serialize) -> Result<HttpAnswer, RemoteError> {
        let request = Request::builder().method(Method::POST).header(header::CONTENT_TYPE, "application/json");
        self.send(&self.url(route, query)?, request, serde_json::to_vec(body).map_err(RemoteError::Question)?)
    }

    fn url(&self, route: &str, query: &[(&str, &str)]) -> Result<String, RemoteError> {
        let server = self.server.as_deref().filter(|url| !url.is_empty()).ok_or(RemoteError::NoServer)?;
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        let mark = if query.is_empty() { "" } else { "?" };
        Ok(format!("{}/api/v1/{route}{mark}{query}", server.trim_end_matches('/')))
    }

    fn authorized(&self, request: request::Builder) -> Result<request::Builder, RemoteError> {
        let Some(path) = &self.token_file else { return Ok(request) };
        let text = File::open(path).and_then(audit::read_text);
        let text = text.map_err(|error| RemoteError::TokenFile(path.clone(), error))?;
        let mut tokens =
            text.lines().filter_map(|line| line.split_whitespace().next()).filter(|word| !word.starts_with('#'));
        let token = tokens.next().ok_or_else(|| RemoteError::NoToken(path.clone()))?;
        Ok(request.header(header::AUTHORIZATION, format!("Bearer {token}")))
    }

    fn send(&self, url: &str, request: request::Builder, body: Vec<u8>) -> Result<HttpAnswer, RemoteError> {
        let response = web::fetch(url, self.authorized(request)?, body, TIMEOUT).map_err(|error| match error {
            WebError::Address(_) => RemoteError::BadUrl(self.name()),
            error => RemoteError::Unreachable(self.name(), Box::new(error)),
        })?;
        let reason = || text(&response).lines().next().unwrap_or_default().trim().to_owned();
        match response.status {
            StatusCode::OK => Ok(response),
            StatusCode::UNAUTHORIZED => Err(RemoteError::Unauthorized(self.name(), reason())),
            status => Err(RemoteError::Refused(self.name(), status, reason())),
        }
    }

    fn name(&self) -> String {
        without_credentials(self.server.as_deref().unwrap_or_default())
    }
}

fn text(response: &HttpAnswer) -> Cow<'_, str> {
    String::from_utf8_lossy(&response.body)
}

/// Whatever answers must not be able to drive the terminal.
fn printable_text(text: &str) -> String {
    text.lines().map(|line| printable(line) + "\n").collect()
}

/// Escapes control characters as JSON does, so that JSON, or a page that holds it, keeps its meaning.
fn printable_json(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_control() && !matches!(letter, '\n' | '\t') {
            escaped += &format!("\\u{:04x}", u32::from(letter));
        } else {
            escaped.push(letter);
        }
    }
    escaped
}
