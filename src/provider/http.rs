//! The HTTP client for an address.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::{Client, ClientBuilder, Url};

/// A company's proxy can't reach this machine's own servers, and plain HTTP needs no certificates,
/// which are slow to load.
pub fn client_for(url: &Url) -> ClientBuilder {
    // It fails only if the process has a provider already, which then serves.
    #[expect(deprecated, reason = "the provider with post-quantum keys takes minutes to build")]
    rustls::crypto::ring::default_provider().install_default().ok();
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    let builder = Client::builder().connect_timeout(Duration::from_secs(20));
    match (local, url.scheme()) {
        (true, "http") => builder.no_proxy().tls_certs_only([]),
        (true, _) => builder.no_proxy(),
        (false, _) => builder,
    }
}
