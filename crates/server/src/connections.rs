//! Accepts connections, and drops those on which no request comes.

use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use axum::serve::Listener;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// Answers until `closing`, and then finishes the requests under way. A client has `patience` to
/// send the headers of each request.
pub(crate) async fn answer(
    mut listener: TcpListener,
    router: Router,
    patience: Duration,
    closing: &CancellationToken,
) {
    let (router, open) = (TowerToHyperService::new(router), TaskTracker::new());
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(patience);
    while let Some((socket, peer)) =
        closing.run_until_cancelled(Listener::accept(&mut listener)).await
    {
        let (router, closing) = (router.clone(), closing.clone());
        let service = service_fn(move |mut request: Request<Incoming>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            router.call(request)
        });
        let connection = http.serve_connection(TokioIo::new(socket), service);
        // A connection that fails is its client's affair.
        open.spawn(async move {
            let mut connection = pin!(connection);
            if closing.run_until_cancelled(connection.as_mut()).await.is_none() {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        });
    }
    drop(listener);
    open.close();
    open.wait().await;
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpStream;

    use super::*;

    #[tokio::test]
    async fn a_client_that_never_finishes_its_headers_is_dropped() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        client.write_all(b"GET / HTTP/1.1\r\nHost: loc").await.unwrap();
        let closing = CancellationToken::new();
        let dropped = async {
            let read = client.read(&mut [0; 1]).await;
            assert_eq!(read.unwrap_or_default(), 0);
            closing.cancel();
        };
        tokio::join!(dropped, answer(listener, Router::new(), Duration::from_millis(10), &closing));
    }
}
