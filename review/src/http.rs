//! JSON over HTTP to one host, with time-outs, pages and bounded retries.

use std::cell::Cell;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use ureq::http::{HeaderMap, Method, Request, StatusCode, Uri};
use ureq::tls::{RootCerts, TlsConfig};

use crate::{Error, Result};

pub(crate) const GRAPHQL: &str = "/graphql";
const ATTEMPTS: u32 = 4;
const PAGE_SIZE: usize = 100;
pub(crate) const MAX_PAGES: usize = 100;
const MAX_REPLY_BYTES: u64 = 64 << 20;
/// How much of a service's error message is repeated.
const MAX_EXCUSE: usize = 300;
/// GitHub asks for this pause when it names none.
const RATE_LIMIT_PAUSE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// For one request.
    pub timeout: Duration,
    /// For all pauses together.
    pub max_wait: Duration,
}

/// Not `Debug`, since it holds the token.
pub(crate) struct Client {
    agent: ureq::Agent,
    api: String,
    token: String,
    wait_left: Cell<Duration>,
}

struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Client {
    pub fn new(api: &str, token: &str, limits: Limits) -> Result<Self> {
        let setup = |problem: &str| Error::Setup(problem.to_owned());
        // The address is never repeated here, since it may hold a password.
        let uri: Uri = api.parse().map_err(|_| setup("the API's address is not a URL; see --api-url"))?;
        let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let is_loopback = host == "localhost" || host.parse().is_ok_and(|it: IpAddr| it.is_loopback());
        if uri.scheme_str() != Some("https") && !(is_loopback && uri.scheme_str() == Some("http")) {
            return Err(setup(
                "the API's address must start with https://, or the token would travel in the clear",
            ));
        }
        if api.contains(['@', '?', '#']) {
            return Err(setup("the API's address must have only a host, a port and a path"));
        }
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(setup("the token has a character that no token has; copy it again"));
        }
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but keeps `cargo install` light")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(provider);
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .proxy(ureq::Proxy::try_from_env().filter(|_| !is_loopback))
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_global(Some(limits.timeout))
            .user_agent(concat!("fortdiff/", env!("CARGO_PKG_VERSION")));
        Ok(Self {
            agent: config.build().new_agent(),
            api: api.trim_end_matches('/').to_owned(),
            token: token.to_owned(),
            wait_left: Cell::new(limits.max_wait),
        })
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.decode(path, &self.exchange(Method::GET, path, None)?)
    }

    /// Pages are asked for by number, so that no address in a reply is ever visited.
    pub fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        self.list_by(path, PAGE_SIZE)
    }

    pub fn list_by<T: DeserializeOwned>(&self, path: &str, page_size: usize) -> Result<Vec<T>> {
        let mut items = Vec::new();
        for page in 1..=MAX_PAGES {
            let reply =
                self.exchange(Method::GET, &format!("{path}?per_page={page_size}&page={page}"), None)?;
            items.extend(self.decode::<Vec<T>>(path, &reply)?);
            if !reply.header("link").contains("rel=\"next\"") && reply.header("x-next-page").is_empty() {
                return Ok(items);
            }
        }
        Err(Error::Failed(self.describe(&Method::GET, path, &format!("more than {MAX_PAGES} pages"))))
    }

    /// The reply is null if it is not JSON, since the status has said all that is needed.
    pub fn send(&self, method: Method, path: &str, body: &Value) -> Result<Value> {
        Ok(serde_json::from_slice(&self.exchange(method, path, Some(body))?.body).unwrap_or_default())
    }

    pub fn delete(&self, path: &str) -> Result<()> {
        self.exchange(Method::DELETE, path, None).map(drop)
    }

    pub fn back_off(&self, attempt: u32) -> bool {
        self.pause(attempt, Duration::from_secs(1 << attempt))
    }

    fn pause(&self, attempt: u32, pause: Duration) -> bool {
        let Some(left) = self.wait_left.get().checked_sub(pause).filter(|_| attempt + 1 < ATTEMPTS) else {
            return false;
        };
        self.wait_left.set(left);
        std::thread::sleep(pause);
        true
    }

    fn decode<T: DeserializeOwned>(&self, path: &str, reply: &Reply) -> Result<T> {
        let unexpected = |error| self.describe(&Method::GET, path, &format!("unexpected reply: {error}"));
        serde_json::from_slice(&reply.body).map_err(|error| Error::Failed(unexpected(error)))
    }

    pub fn describe(&self, method: &Method, path: &str, cause: &str) -> String {
        let cause: String = cause.replace(&self.token, "[token]").chars().take(MAX_EXCUSE).collect();
        format!("{method} {}: {cause}", self.address(path))
    }

    /// GitHub Enterprise has its GraphQL beside `/api/v3`, and not under it.
    fn address(&self, path: &str) -> String {
        format!("{}{path}", self.api.strip_suffix("/v3").filter(|_| path == GRAPHQL).unwrap_or(&self.api))
    }

    fn exchange(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Reply> {
        let describe = |cause: &str| self.describe(&method, path, cause);
        let mut attempt = 0;
        loop {
            let (cause, pause) = match self.exchange_once(&method, path, body) {
                Ok(reply) if reply.status.is_success() && method == Method::GET && reply.is_cut_short() => {
                    ("the reply was cut short".to_owned(), None)
                }
                Ok(reply) if reply.status.is_success() => return Ok(reply),
                Ok(reply) if reply.is_rate_limit() => {
                    let pause = reply.asked_pause().unwrap_or(RATE_LIMIT_PAUSE * (1 << attempt));
                    if self.pause(attempt, pause) {
                        attempt += 1;
                        continue;
                    }
                    let (excuse, seconds) = (reply.excuse(), pause.as_secs());
                    return Err(Error::Failed(describe(&format!("{excuse}; try again in {seconds} s"))));
                }
                Ok(reply) => match reply.status.as_u16() {
                    400 | 422 => return Err(Error::Refused(describe(&reply.excuse()))),
                    403 => return Err(Error::Forbidden(describe(&reply.excuse()))),
                    500.. => (reply.excuse(), reply.asked_pause()),
                    status => {
                        let advice = match status {
                            401 => "check the token",
                            _ => {
                                "check --api-url, --repository and --number, and that the token may read them"
                            }
                        };
                        return Err(Error::Failed(format!("{}; {advice}", describe(&reply.excuse()))));
                    }
                },
                Err(error) => (error.to_string(), None),
            };
            let outage = format!("{}; run the review again later", describe(&cause));
            // It may have taken effect, so only a caller who looks first can repeat it.
            if method == Method::POST {
                return Err(Error::Unconfirmed(outage));
            }
            if !pause.map_or_else(|| self.back_off(attempt), |pause| self.pause(attempt, pause)) {
                return Err(Error::Failed(outage));
            }
            attempt += 1;
        }
    }

    fn exchange_once(
        &self,
        method: &Method,
        path: &str,
        body: Option<&Value>,
    ) -> std::result::Result<Reply, ureq::Error> {
        let request = Request::builder()
            .method(method)
            .uri(self.address(path))
            .header("accept", "application/json")
            .header("authorization", format!("Bearer {}", self.token));
        let response = match body {
            Some(body) => {
                self.agent.run(request.header("content-type", "application/json").body(body.to_string())?)
            }
            None => self.agent.run(request.body(())?),
        };
        let (head, body) = response?.into_parts();
        let body = body.into_with_config().limit(MAX_REPLY_BYTES).read_to_vec()?;
        Ok(Reply { status: head.status, headers: head.headers, body })
    }
}

impl Reply {
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    fn is_cut_short(&self) -> bool {
        serde_json::from_slice::<IgnoredAny>(&self.body).is_err_and(|error| error.is_eof())
    }

    fn excuse(&self) -> String {
        let body: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        match [&body["message"], &body["error"]].into_iter().find(|it| !it.is_null()) {
            _ if self.status.is_redirection() => format!("{}; redirects are not followed", self.status),
            Some(Value::String(message)) => format!("{}: {message}", self.status),
            Some(details) => format!("{}: {details}", self.status),
            None => self.status.to_string(),
        }
    }

    /// GitHub answers 403 both for a limit and for a missing permission.
    fn is_rate_limit(&self) -> bool {
        self.status == StatusCode::TOO_MANY_REQUESTS
            || (self.status == StatusCode::FORBIDDEN
                && (self.asked_pause().is_some() || self.excuse().contains("rate limit")))
    }

    fn asked_pause(&self) -> Option<Duration> {
        let seconds = |name: &str| self.header(name).parse().ok().map(Duration::from_secs);
        let until_reset = |prefix: &str| {
            let is_spent = self.header(&format!("{prefix}-remaining")) == "0";
            let reset = seconds(&format!("{prefix}-reset")).filter(|_| is_spent)?;
            Some(reset.saturating_sub(SystemTime::UNIX_EPOCH.elapsed().ok()?))
        };
        seconds("retry-after").or_else(|| until_reset("x-ratelimit")).or_else(|| until_reset("ratelimit"))
    }
}

#[test]
fn a_token_travels_only_encrypted_or_on_loopback() {
    let limits = Limits { timeout: Duration::ZERO, max_wait: Duration::ZERO };
    let is_accepted = |api| Client::new(api, "token", limits).is_ok();
    assert!(
        ["https://git.example/api/v3/", "http://127.0.0.1:1", "http://[::1]:1"].into_iter().all(is_accepted)
    );
    let refused =
        ["http://git.example", "http://localhost.example", "https://a:b@git.example", "git.example", ""];
    assert!(!refused.into_iter().any(is_accepted));
}
