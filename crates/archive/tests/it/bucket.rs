//! A small stand-in for S3 on loopback, which does as it is told.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use evidence_archive::{Access, Archive};
use evidence_hash_chain::Digest;

/// What happens to one request.
#[derive(Clone, Copy)]
pub(crate) enum Trouble {
    /// It is answered with this status and code.
    Refused(u16, &'static str),
    /// The connection is reset before it takes effect.
    Reset,
    /// It takes effect, and half of its answer is sent.
    CutShort,
}

type Troubles = Box<dyn FnMut(&str) -> Option<Trouble> + Send>;

#[derive(Default)]
pub(crate) struct State {
    pub(crate) objects: BTreeMap<String, Vec<u8>>,
    /// The head of each request.
    pub(crate) heard: Vec<String>,
    uploads: BTreeMap<String, BTreeMap<String, Vec<u8>>>,
    troubles: Option<Troubles>,
}

pub(crate) struct Bucket {
    pub(crate) endpoint: String,
    state: Arc<Mutex<State>>,
}

impl Bucket {
    pub(crate) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::clone(&state);
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|it| _ = serve(it, &shared))
        });
        Self { endpoint, state }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// `troubles` is given the head of each request.
    pub(crate) fn trouble(&self, troubles: impl FnMut(&str) -> Option<Trouble> + Send + 'static) {
        self.state().troubles = Some(Box::new(troubles));
    }

    /// The metadata service is this server too, so that nothing else is ever contacted.
    pub(crate) fn access(&self, variables: &[(&str, &str)]) -> Access {
        let own = ["AWS_ENDPOINT_URL", "AWS_METADATA_ENDPOINT"].map(|it| (it, &*self.endpoint));
        Access::from_variables(own.into_iter().chain(variables.iter().copied()))
    }

    pub(crate) fn archive(&self) -> Archive {
        open(self.access(&[("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "made-up")]))
    }
}

pub(crate) fn open(access: Access) -> Archive {
    Archive::open("s3://evidence/fleet".parse().unwrap(), access).unwrap()
}

fn header<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    head.lines().find_map(|line| line.strip_prefix(name))
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) -> std::io::Result<()> {
    let mut seen = [0; 8192];
    let head = loop {
        let length = stream.peek(&mut seen)?;
        match String::from_utf8_lossy(&seen[..length]).split_once("\r\n\r\n") {
            Some((head, _)) => break head.to_owned(),
            None if length == 0 => return Ok(()),
            None => std::thread::yield_now(),
        }
    };
    let mut state = state.lock().unwrap();
    let trouble = state.troubles.as_mut().and_then(|troubles| troubles(&head));
    state.heard.push(head.clone());
    // Closing a connection that has unread bytes resets it.
    if let Some(Trouble::Reset) = trouble {
        return Ok(());
    }
    let mut reader = BufReader::new(&stream);
    reader.by_ref().lines().map_while(Result::ok).find(String::is_empty);
    let mut body = vec![0; header(&head, "content-length: ").map_or(0, |it| it.parse().unwrap())];
    reader.read_exact(&mut body)?;

    let (mut status, mut body) = match trouble {
        Some(Trouble::Refused(status, code)) => refusal(status, code),
        _ => state.answer(&head, body),
    };
    let mut headers = format!("etag: {}\r\nconnection: close\r\n", tag(&body));
    if let Some(range) = header(&head, "range: bytes=").filter(|_| status == 200) {
        let (from, size) = (range.trim_end_matches('-').parse().unwrap(), body.len());
        headers += &format!("content-range: bytes {from}-{}/{size}\r\n", size - 1);
        (status, body) = (206, body.split_off(from));
    } else if head.starts_with("PUT") && status == 200 {
        body.clear();
    }
    let length = body.len();
    body.retain(|_| !head.starts_with("HEAD"));
    let mut reply =
        format!("HTTP/1.1 {status} X\r\n{headers}content-length: {length}\r\n\r\n").into_bytes();
    reply.extend(&body);
    if let Some(Trouble::CutShort) = trouble {
        reply.truncate(reply.len() - (body.len() / 2).max(4));
    }
    stream.write_all(&reply)
}

fn tag(bytes: &[u8]) -> String {
    format!("\"{}\"", Digest::of(bytes))
}

fn refusal(status: u16, code: &str) -> (u16, Vec<u8>) {
    (status, format!("<Error><Code>{code}</Code></Error>").into())
}

impl State {
    /// The answer to a `PUT` is what was put, for the sake of its ETag.
    fn answer(&mut self, head: &str, body: Vec<u8>) -> (u16, Vec<u8>) {
        let words: Vec<_> = head.splitn(3, ' ').collect();
        let (path, query) = words[1].split_once('?').unwrap_or((words[1], ""));
        let query: BTreeMap<_, _> = url::form_urlencoded::parse(query.as_bytes()).collect();
        let key = path.trim_start_matches("/evidence/").to_owned();
        let is_taken = self.objects.contains_key(&key) && head.contains("if-none-match: *");
        let text = match (words[0], query.contains_key("uploadId")) {
            _ if path == "/latest/api/token" || path.ends_with("credentials/") => "role".to_owned(),
            _ if path.starts_with("/latest/") => {
                r#"{"AccessKeyId":"id","SecretAccessKey":"made-up","Token":"made-up","Expiration":"2999-01-01T00:00:00Z"}"#.to_owned()
            }
            ("GET", _) if query.contains_key("list-type") => self.listing(&query["prefix"]),
            ("GET" | "HEAD", _) => {
                return self.objects.get(&key).map_or(refusal(404, "NoSuchKey"), |it| (200, it.clone()));
            }
            (_, true) if !self.uploads.contains_key(&key) => return refusal(404, "NoSuchUpload"),
            _ if is_taken => return refusal(412, "PreconditionFailed"),
            ("PUT", false) => return (200, self.objects.entry(key).insert_entry(body).get().clone()),
            ("PUT", true) => {
                self.uploads.get_mut(&key).unwrap().insert(query["partNumber"].to_string(), body);
                String::new()
            }
            ("POST", false) => {
                self.uploads.insert(key, BTreeMap::new());
                "<Result><UploadId>1</UploadId></Result>".to_owned()
            }
            ("POST", true) => {
                let whole = Vec::from_iter(self.uploads.remove(&key).unwrap().into_values().flatten());
                let tag = tag(self.objects.entry(key).insert_entry(whole).get());
                format!("<Result><ETag>{tag}</ETag></Result>")
            }
            _ => self.uploads.remove(&key).map(|_| String::new()).unwrap_or_default(),
        };
        (200, text.into())
    }

    fn listing(&self, prefix: &str) -> String {
        let under = self.objects.iter().filter(|(key, _)| key.starts_with(prefix));
        let entries = under.map(|(key, bytes)| {
            let (key, size, tag) =
                (key.replace('&', "&amp;").replace('\u{1}', "&#x1;"), bytes.len(), tag(bytes));
            format!(
                "<Contents><Key>{key}</Key><Size>{size}</Size><ETag>{tag}</ETag>\
                 <LastModified>2030-01-15T12:00:00Z</LastModified></Contents>"
            )
        });
        format!("<ListBucketResult>{}</ListBucketResult>", entries.collect::<String>())
    }
}
