//! A web server on loopback, for plugins to fetch from.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use rustls::{ServerConfig, ServerConnection, StreamOwned};

pub struct Site {
    pub port: u16,
    pub connections: Arc<AtomicUsize>,
}

impl Site {
    pub fn start(tls: Option<Arc<ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site =
            Self { port: listener.local_addr().unwrap().port(), connections: Arc::default() };
        let connections = site.connections.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                connections.fetch_add(1, Relaxed);
                let tls = tls.clone().map(|config| ServerConnection::new(config).unwrap());
                thread::spawn(move || match tls {
                    Some(tls) => serve(StreamOwned::new(tls, stream)),
                    None => serve(stream),
                });
            }
        });
        site
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }
}

/// Any path that is not named here is answered with the request itself.
fn serve(stream: impl Read + Write) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let mut request = String::new();
        while !request.ends_with("\r\n\r\n") {
            if stream.read_line(&mut request)? == 0 {
                return Ok(());
            }
        }
        let length =
            request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        stream.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request)?;
        let (path, stream) = (request.split(' ').nth(1).unwrap(), stream.get_mut());
        let (head, body) = match (path, path.strip_prefix("/to/")) {
            (_, Some(url)) => (format!("302 Found\r\nlocation: {url}"), String::new()),
            ("/page", _) => (
                "200 OK\r\ncontent-type: text/html".to_owned(),
                "<h1>Ferns</h1><script>x</script>".to_owned(),
            ),
            ("/deep", _) => {
                ("200 OK\r\ncontent-type: text/html".to_owned(), "<div>".repeat(95) + "bottom")
            }
            _ if let Some(count) = path.strip_prefix("/paragraphs/") => (
                "200 OK\r\ncontent-type: text/html".to_owned(),
                "<p>Ferns like <a href='/shade'>shade</a> best.</p>\n"
                    .repeat(count.parse().unwrap()),
            ),
            ("/silent", _) => return io::copy(stream, &mut io::sink()).map(drop),
            ("/endless", _) => {
                stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\n\r\n")?;
                return io::copy(&mut io::repeat(b'a'), stream).map(drop);
            }
            _ => ("200 OK\r\ncontent-type: text/plain".to_owned(), request.clone()),
        };
        stream.write_all(
            format!("HTTP/1.1 {head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes(),
        )?;
        stream.flush()?;
    }
}
