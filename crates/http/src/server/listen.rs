//! The listener. It is not `axum::serve`, which lets a silent client keep a connection for ever.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};

/// Leaves half of the usual 1,024 open files for the work. Further clients wait to be accepted.
const MAX_CONNECTIONS: usize = 512;
const HEAD_BYTES: usize = 64 << 10;
/// For a request's line and headers, and so also for an idle connection.
const HEAD_TIME: Duration = Duration::from_secs(10);
/// After this long a connection takes no new request, and after twice this it is cut. That frees
/// the place of a client that never reads its answer.
const CONNECTION_TIME: Duration = Duration::from_secs(300);
/// For the requests in progress when the server stops.
const STOP_TIME: Duration = Duration::from_secs(5);
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Serves HTTP/1 until `stop` is ready, and then lets the requests in progress finish.
pub async fn serve(listener: TcpListener, router: Router, stop: impl Future<Output = ()>) {
    let (stopping, _) = watch::channel(());
    tokio::select! {
        () = accept(listener, router, &stopping) => {}
        () = stop => {}
    }
    stopping.send_replace(());
    // Each connection holds a receiver. One that is too slow is not waited for.
    let _ = timeout(STOP_TIME, stopping.closed()).await;
}

async fn accept(listener: TcpListener, router: Router, stopping: &watch::Sender<()>) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            // A client gave up, or files are short for now. Neither ends the server.
            sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let conversation = converse(stream, router.clone(), stopping.subscribe());
        tokio::spawn(async move {
            conversation.await;
            drop(place);
        });
    }
}

/// A connection's errors are its client's to see, so none is reported here.
async fn converse(stream: TcpStream, router: Router, mut stopping: watch::Receiver<()>) {
    let _ = stream.set_nodelay(true);
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIME)
        .max_header_size(HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    let mut connection = pin!(connection);
    tokio::select! {
        _ = connection.as_mut() => return,
        _ = stopping.changed() => {}
        () = sleep(CONNECTION_TIME) => {}
    }
    connection.as_mut().graceful_shutdown();
    let _ = timeout(CONNECTION_TIME, connection).await;
}

/// Starts to catch Ctrl-C and, on Unix, SIGTERM. The future is ready once either has come.
/// Call it inside a Tokio runtime.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) =
        (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_break()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
