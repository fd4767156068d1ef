//! Credentials, and servers on loopback that do what no sound one would.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Mutex;

use evidence_archive::{Access, Archive, ArchiveError};

use crate::site::Site;

const NO_OBJECTS: &str = "<ListBucketResult></ListBucketResult>";

fn credentials() -> [(&'static str, String); 3] {
    ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]
        .map(|name| (name, format!("made-up-{}", name.len())))
}

fn open(
    variables: impl IntoIterator<Item = (&'static str, String)>,
) -> Result<Archive, ArchiveError> {
    let variables = BTreeMap::from_iter(variables);
    Archive::open("s3://evidence/fleet".parse().unwrap(), Access::from_variables(variables))
}

/// `answer` is given each request's head, and gives a status and a body, or hangs up.
fn served_by(answer: fn(&str) -> Option<(u16, String)>) -> Archive {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    let serve = move |mut stream: TcpStream| {
        let mut reader = BufReader::new(&stream);
        let lines = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let head: Vec<_> = lines.collect();
        let length =
            head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        reader.read_exact(&mut vec![0; length.unwrap_or(0)]).unwrap();
        if let Some((status, body)) = answer(&head.join(" ")) {
            let headers =
                format!("etag: \"1\"\r\nconnection: close\r\ncontent-length: {}", body.len());
            write!(stream, "HTTP/1.1 {status} X\r\n{headers}\r\n\r\n{body}").unwrap();
        }
    };
    std::thread::spawn(move || listener.incoming().flatten().for_each(serve));
    open(credentials().into_iter().chain([("AWS_ENDPOINT_URL", endpoint)])).unwrap()
}

fn upload_error(archive: &Archive) -> ArchiveError {
    archive.upload(&Site::with_jobs(&["a"]).store, |_, _| {}).unwrap_err()
}

#[test]
fn a_server_that_would_overwrite_is_given_no_evidence() {
    let archive = served_by(|head| {
        assert!(head.starts_with("GET") || head.contains("/keys/"), "{head}");
        Some((200, NO_OBJECTS.into()))
    });
    assert!(matches!(upload_error(&archive), ArchiveError::Overwrites(_)));
}

#[test]
fn a_bundle_in_parts_is_also_created_only_if_absent() {
    static COMPLETED: Mutex<Vec<bool>> = Mutex::new(Vec::new());
    let archive = served_by(|head| {
        let (status, body) = match head.split(' ').next()? {
            "GET" => (200, NO_OBJECTS),
            "PUT" if head.contains("/keys/") => (412, ""),
            "POST" if head.contains("uploadId=") => {
                COMPLETED.lock().unwrap().push(head.contains("if-none-match: *"));
                (412, "")
            }
            "POST" => (200, "<Result><UploadId>1</UploadId></Result>"),
            "HEAD" => (404, ""),
            _ => (200, ""),
        };
        Some((status, body.into()))
    });
    let site = Site::with_jobs(&[]);
    site.record_large("large");
    assert_eq!(archive.upload(&site.store, |_, _| {}).unwrap().failed.len(), 1);
    assert_eq!(*COMPLETED.lock().unwrap(), [true]);
}

#[test]
fn a_reply_that_quotes_the_request_is_not_repeated() {
    let quoting = served_by(|head| {
        Some((403, format!("<Error><Code>SignatureDoesNotMatch</Code><Got>{head}</Got></Error>")))
    });
    let error = upload_error(&quoting).to_string();
    assert!(
        error.ends_with("the server answered 403 Forbidden (SignatureDoesNotMatch)"),
        "{error}"
    );

    let bare = served_by(|head| Some((400, head.into())));
    let in_code = served_by(|_| Some((400, format!("<Code>{}</Code>", credentials()[0].1))));
    for archive in [quoting, bare, in_code] {
        let error = upload_error(&archive);
        assert!(!format!("{error} {error:?} {archive:?}").contains("made-up"), "{error}");
    }
}

#[test]
fn a_server_that_hangs_up_gives_an_error() {
    assert!(matches!(upload_error(&served_by(|_| None)), ArchiveError::Request { .. }));
}

/// Opening contacts nothing, so each of these is refused before any request.
#[test]
fn unusable_variables_are_refused_at_once() {
    let [id, secret, _] = credentials();
    assert!(matches!(open([]), Err(ArchiveError::NoCredentials)));
    assert!(matches!(open([(id.0, " ".into())]), Err(ArchiveError::NoCredentials)));
    let cases = [
        (secret.0, ""),
        ("AWS_SESSION_TOKEN", "made-up\nlines"),
        ("AWS_ENDPOINT_URL", "http://s3.invalid"),
        ("AWS_ENDPOINT_URL", "https://id:made-up@s3.invalid"),
        ("AWS_ENDPOINT_URL", "s3.invalid"),
    ];
    for (name, value) in cases {
        let error =
            open([id.clone(), secret.clone(), (name, value.into())]).unwrap_err().to_string();
        assert!(error.starts_with(name) && !error.contains("made-up"), "{error}");
    }
}
