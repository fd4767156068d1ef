use std::io::{self, Write};
use std::net::TcpListener;

use evidence_timestamp::{RequestError, TokenError, request};

use crate::{DATA, fixture};

/// Asks a server that gives one fixed answer.
fn ask(status: &str, body: &[u8]) -> RequestError {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://user:hidden@{}/", listener.local_addr().unwrap());
    let head = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n", body.len());
    let answer = [head.as_bytes(), body].concat();
    std::thread::spawn(move || {
        let (mut client, _) = listener.accept()?;
        client.peek(&mut [0])?;
        client.write_all(&answer)?;
        io::copy(&mut client, &mut io::sink())
    });
    let error = request(&url, DATA).unwrap_err();
    assert!(!error.to_string().contains("hidden"));
    error
}

#[test]
fn only_a_fresh_token_for_the_data_is_taken() {
    assert!(matches!(ask("200 OK", &fixture("rsa.tsr")), RequestError::Nonce));
    let refused = ask("200 OK", &fixture("refused.tsr"));
    assert!(matches!(refused, RequestError::Token(TokenError::Refused(..))));
    assert!(matches!(ask("200 OK", b"<html>"), RequestError::Token(TokenError::Encoding(_))));
    assert!(matches!(ask("200 OK", &[0; 70_000]), RequestError::Http(_)));
    assert!(ask("503 Busy", b"").to_string().contains("503"));
    assert!(ask("302 Found", b"").to_string().contains("302"));
}

#[test]
fn an_address_must_be_an_http_url() {
    for url in ["", "no scheme", "/tsr", "ftp://127.0.0.1/"] {
        assert!(matches!(request(url, DATA), Err(RequestError::Url)), "{url}");
    }
}
