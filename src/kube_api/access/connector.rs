//! Opens a socket to one server: directly, or through an HTTP, HTTPS or SOCKS5 proxy.

use std::future::ready;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use axum::BoxError;
use axum::http::Uri;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_rustls::TlsConnector;
use tower::{ServiceExt, service_fn};

use super::address::{Address, Scheme};

trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

type Handshake = Pin<Box<dyn Future<Output = Result<TokioIo<Box<dyn Socket>>, BoxError>> + Send>>;

pub struct Connector {
    pub server: Address,
    pub proxy: Option<Address>,
    /// The name to expect in the server's certificate.
    pub server_name: ServerName<'static>,
    /// As in kubectl, an HTTPS proxy is verified against the server's authorities.
    pub tls: TlsConnector,
}

#[derive(Debug, thiserror::Error)]
#[error("the proxy {proxy} failed")]
pub struct ProxyError {
    proxy: String,
    source: BoxError,
}

impl Connector {
    /// The proxy that is sent whole requests. As in Go, plain HTTP gets no tunnel, which most proxies would refuse.
    pub fn forwarding_proxy(&self) -> Option<&Address> {
        self.proxy.as_ref().filter(|proxy| self.server.scheme == Scheme::Http && proxy.scheme != Scheme::Socks5)
    }

    pub async fn connect(&self) -> Result<TokioIo<Stream>, BoxError> {
        let mut socket = match &self.proxy {
            Some(proxy) => {
                self.through(proxy).await.map_err(|source| ProxyError { proxy: proxy.to_string(), source })?
            }
            None => dial(&self.server).await?,
        };
        if self.server.scheme == Scheme::Https {
            socket = Box::new(self.tls.connect(self.server_name.clone(), socket).await?);
        }
        Ok(TokioIo::new(Stream { socket, is_forwarded: self.forwarding_proxy().is_some() }))
    }

    async fn through(&self, proxy: &Address) -> Result<Box<dyn Socket>, BoxError> {
        let mut socket = dial(proxy).await?;
        if proxy.scheme == Scheme::Https {
            socket = Box::new(self.tls.connect(ServerName::try_from(proxy.host.clone())?, socket).await?);
        }
        if self.forwarding_proxy().is_some() {
            return Ok(socket);
        }
        Ok(self.handshake(proxy, socket)?.await?.into_inner())
    }

    /// Asks the proxy to join the socket to the server.
    fn handshake(&self, proxy: &Address, socket: Box<dyn Socket>) -> Result<Handshake, BoxError> {
        // The handshakes want to dial for themselves, and would hide why that failed.
        let mut socket = Some(TokioIo::new(socket));
        let dialled =
            service_fn(move |_: Uri| ready(socket.take().ok_or(io::Error::from(io::ErrorKind::NotConnected))));
        if proxy.scheme == Scheme::Socks5 {
            let mut socks = SocksV5::new(proxy.socket()?, dialled);
            if let Some(login) = &proxy.login {
                socks = socks.with_auth(login.name.clone(), login.password.clone());
            }
            Ok(Box::pin(socks.map_err(BoxError::from).oneshot(self.server.socket()?)))
        } else {
            let mut tunnel = Tunnel::new(proxy.socket()?, dialled);
            if let Some(login) = &proxy.login {
                tunnel = tunnel.with_auth(login.basic().try_into()?);
            }
            Ok(Box::pin(tunnel.map_err(BoxError::from).oneshot(self.server.socket()?)))
        }
    }
}

const KEEPALIVE: std::time::Duration = std::time::Duration::from_secs(15);

async fn dial(address: &Address) -> Result<Box<dyn Socket>, BoxError> {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    // A quiet watch sends nothing, and load balancers drop idle connections without a word.
    connector.set_keepalive(Some(KEEPALIVE));
    connector.set_keepalive_interval(Some(KEEPALIVE));
    connector.set_keepalive_retries(Some(2));
    Ok(Box::new(connector.oneshot(address.socket()?).await?.into_inner()))
}

/// A socket that can tell the HTTP client to send whole URLs.
pub struct Stream {
    socket: Box<dyn Socket>,
    is_forwarded: bool,
}

impl Connection for Stream {
    fn connected(&self) -> Connected {
        Connected::new().proxy(self.is_forwarded)
    }
}

impl AsyncRead for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(context, buffer)
    }
}

impl AsyncWrite for Stream {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}
