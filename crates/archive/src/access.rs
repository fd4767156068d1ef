//! How an S3 server is reached, and how its credentials are kept out of messages.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey, Checksum};
use object_store::{ClientOptions, RetryConfig};
use url::{Host, Url};

use crate::ArchiveError;
use crate::transport::{Connector, Resolver, code_in};

const KEY_ID: &str = "AWS_ACCESS_KEY_ID";
const SECRET_KEY: &str = "AWS_SECRET_ACCESS_KEY";
/// A server that stays silent for this long counts as dead. `AWS_READ_TIMEOUT` overrides it.
const READ_TIMEOUT: Duration = Duration::from_secs(30);

/// The server and the credentials for `s3://` URLs, as the usual `AWS_*` variables give them.
#[derive(Clone, Default, derive_more::Debug)]
#[debug("Access({:?})", variables.keys())]
pub struct Access {
    variables: BTreeMap<String, String>,
    instance_credentials: bool,
}

impl Access {
    /// Takes the variables from this process's environment.
    pub fn from_env() -> Self {
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        Self::from_variables(std::env::vars_os().map(|(name, value)| (text(name), text(value))))
    }

    /// Takes these variables. An empty one counts as absent.
    pub fn from_variables<N: Into<String>, V: AsRef<str>>(
        variables: impl IntoIterator<Item = (N, V)>,
    ) -> Self {
        // A value that was read from a file often keeps its line end.
        let variables = variables
            .into_iter()
            .map(|(name, value)| (name.into(), value.as_ref().trim().to_owned()))
            .filter(|(name, value)| setting(name).is_some() && !value.is_empty());
        Self { variables: variables.collect(), instance_credentials: false }
    }

    /// Whether, when the variables hold no credentials, the metadata service of this instance or
    /// container may be asked for some. By default it is never contacted.
    #[must_use]
    pub fn instance_credentials(self, instance_credentials: bool) -> Self {
        Self { instance_credentials, ..self }
    }

    fn has(&self, name: &str) -> bool {
        self.variables.contains_key(name)
    }

    /// Whether a variable has one of the values that `object_store` reads as true.
    fn is_true(&self, name: &str) -> bool {
        let value = self.variables.get(name).map(|value| value.to_ascii_lowercase());
        matches!(value.as_deref(), Some("true" | "1" | "on" | "yes" | "y"))
    }

    /// Refuses, before anything is contacted, what could not work or would not be safe.
    pub(crate) fn check(&self) -> Result<(), ArchiveError> {
        let fault =
            |name: &str, problem| Err(ArchiveError::Variable { name: name.into(), problem });
        for (name, value) in &self.variables {
            if is_secret(name) && !value.bytes().all(|byte| byte.is_ascii_graphic()) {
                return fault(name, "holds a space, or a character that no credential has");
            }
        }
        let web_identity = self.has("AWS_WEB_IDENTITY_TOKEN_FILE") && self.has("AWS_ROLE_ARN");
        let needs_none = self.is_true("AWS_SKIP_SIGNATURE");
        match (self.has(KEY_ID), self.has(SECRET_KEY)) {
            (true, false) => fault(SECRET_KEY, "is not set, though AWS_ACCESS_KEY_ID is"),
            (false, true) => fault(KEY_ID, "is not set, though AWS_SECRET_ACCESS_KEY is"),
            (false, false) if !needs_none && !web_identity && !self.instance_credentials => {
                Err(ArchiveError::NoCredentials)
            }
            _ => self.is_plain_http().map(drop),
        }
    }

    /// Plain HTTP needs no permission where it cannot leave the machine.
    fn is_plain_http(&self) -> Result<bool, ArchiveError> {
        let names = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"];
        let given = names.iter().find_map(|name| self.variables.get_key_value(*name));
        let Some((name, endpoint)) = given else { return Ok(false) };
        let fault = |problem| Err(ArchiveError::Variable { name: name.clone(), problem });
        let url = Url::parse(endpoint).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let Some(url) = url.filter(|_| !endpoint.contains(['@', '?', '#'])) else {
            return fault("must be a URL such as https://s3.example.com, without credentials");
        };
        let is_loopback = match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        };
        match url.scheme() {
            "http" if is_loopback || self.is_true("AWS_ALLOW_HTTP") => Ok(true),
            "http" => fault("is not encrypted; use https, or set AWS_ALLOW_HTTP=true"),
            _ => Ok(false),
        }
    }

    /// The client of a bucket. [`check`](Self::check) comes first.
    pub(crate) fn client(&self, bucket: &str) -> object_store::Result<AmazonS3> {
        // This fails only if the program has chosen a provider already, which serves as well.
        #[allow(
            deprecated,
            reason = "it lacks post-quantum key exchange, but is far quicker to build"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let options = ClientOptions::new()
            .with_allow_http(self.is_plain_http().unwrap_or(false))
            .with_timeout_disabled()
            .with_read_timeout(READ_TIMEOUT)
            .with_dns_resolver(Arc::new(Resolver));
        // The server checks each upload against its checksum, and object lock demands one.
        let mut builder = AmazonS3Builder::new()
            .with_client_options(options)
            .with_http_connector(Connector)
            .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
            .with_checksum_algorithm(Checksum::SHA256);
        for (name, value) in &self.variables {
            if let Some(key) = setting(name) {
                builder = builder.with_config(key, value);
            }
        }
        builder.with_bucket_name(bucket).build()
    }

    /// An error of the library, made short and free of credentials.
    pub(crate) fn describe(&self, error: &object_store::Error) -> String {
        let causes = std::iter::successors(Some::<&dyn std::error::Error>(error), |e| e.source());
        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        // A server's reply may quote the signed request, in any encoding, so only its code is kept.
        let mut text = match cause.split_once("status code: ") {
            Some((_, reply)) => {
                let status = reply.split(':').next().unwrap_or_default();
                format!("the server answered {status}{}", quoted_code(reply))
            }
            None => {
                format!("{}{}", cause.split('<').next().unwrap_or_default(), quoted_code(&cause))
            }
        };
        for (name, secret) in self.variables.iter().filter(|(name, _)| is_secret(name)) {
            text = text.replace(secret, &format!("${name}"));
        }
        text
    }
}

fn quoted_code(reply: &str) -> String {
    code_in(reply).map(|code| format!(" ({code:.64})")).unwrap_or_default()
}

fn setting(variable: &str) -> Option<AmazonS3ConfigKey> {
    variable.starts_with("AWS_").then(|| variable.to_ascii_lowercase().parse().ok())?
}

fn is_secret(variable: &str) -> bool {
    ["_ACCESS_KEY", "_ACCESS_KEY_ID", "_TOKEN", "_KEY_BASE64", "_PROXY_URL"]
        .iter()
        .any(|ending| variable.ends_with(ending))
}
