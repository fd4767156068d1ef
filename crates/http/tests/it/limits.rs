//! Clients that send too much or too little. Tokio's clock is paused, so nothing really waits.

use std::io::Write;
use std::time::Duration;

use axum::Router;
use axum::routing::get;
use evidence_http::{Api, serve};
use evidence_store::Store;
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

/// All that the server says before it closes the connection.
async fn exchange(
    router: Router,
    request: &str,
    stop: impl Future<Output = ()> + Send + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut client = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    client.write_all(request.as_bytes()).unwrap();
    client.set_nonblocking(true).unwrap();
    tokio::spawn(serve(listener, router, stop));
    let mut answer = String::new();
    // A server that leaves bytes unread resets the connection after its answer.
    let _ = TcpStream::from_std(client).unwrap().read_to_string(&mut answer).await;
    answer
}

async fn answer_to(request: &str) -> String {
    exchange(Api::new(Store::at("unused")).standalone(), request, std::future::pending()).await
}

const POST: &str = "POST /sign-in HTTP/1.1\r\nHost: here\r\n";

#[tokio::test(start_paused = true)]
async fn unfinished_headers_do_not_hold_a_connection() {
    let start = Instant::now();
    assert_eq!(answer_to(POST).await, "");
    assert!(start.elapsed() < Duration::from_secs(11));
}

#[tokio::test(start_paused = true)]
async fn large_headers_get_431() {
    let answer = answer_to(&format!("{POST}X: {}\r\n\r\n", "a".repeat(64 << 10))).await;
    assert!(answer.starts_with("HTTP/1.1 431"), "{answer}");
}

#[tokio::test(start_paused = true)]
async fn an_unfinished_body_gets_408() {
    let answer = answer_to(&format!("{POST}Content-Length: 20\r\n\r\ntoken=")).await;
    assert!(answer.starts_with("HTTP/1.1 408") && answer.contains(r#"{"ok":false"#), "{answer}");
}

#[tokio::test(start_paused = true)]
async fn a_large_body_gets_413_whether_announced_or_not() {
    let announced = format!("{POST}Content-Length: 9000000000\r\n\r\n");
    let chunked =
        format!("{POST}Transfer-Encoding: chunked\r\n\r\n4001\r\n{}\r\n", "a".repeat(0x4001));
    for request in [announced, chunked] {
        let answer = answer_to(&request).await;
        assert!(
            answer.starts_with("HTTP/1.1 413") && answer.contains(r#"{"ok":false"#),
            "{answer}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_in_progress_is_answered_when_the_server_stops() {
    let (begun, mut has_begun) = mpsc::unbounded_channel();
    let slow = move || async move {
        begun.send(()).unwrap();
        sleep(Duration::from_secs(1)).await;
        "done"
    };
    let stop = async move { has_begun.recv().await.unwrap() };
    let answer =
        exchange(Router::new().route("/", get(slow)), "GET / HTTP/1.1\r\n\r\n", stop).await;
    assert!(answer.contains("connection: close") && answer.ends_with("done"), "{answer}");
}
