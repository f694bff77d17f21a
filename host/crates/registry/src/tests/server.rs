//! An HTTP server on loopback that gives scripted replies.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

pub struct Server {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    replies: HashMap<String, Vec<Reply>>,
    seen: Vec<String>,
}

/// Its body ends with the connection, unless a header says otherwise.
#[derive(Clone, Default)]
pub struct Reply {
    pub head: String,
    pub body: Vec<u8>,
    pub hangs: bool,
}

impl Reply {
    pub fn status(status: u16) -> Self {
        let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\n");
        Self { head, ..Self::default() }
    }

    pub fn ok(body: impl AsRef<[u8]>) -> Self {
        Self { body: body.as_ref().to_vec(), ..Self::status(200) }
    }

    pub fn with(self, name: &str, value: &str) -> Self {
        Self { head: format!("{}{name}: {value}\r\n", self.head), ..self }
    }
}

impl Server {
    pub fn start() -> Self {
        #[expect(deprecated, reason = "the host uses this provider")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        let state = server.state.clone();
        thread::spawn(move || listener.incoming().flatten().for_each(|it| drop(serve(it, &state))));
        server
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn on(&self, path: &str, reply: Reply) {
        self.in_turn(path, [reply]);
    }

    /// The last reply repeats.
    pub fn in_turn<const N: usize>(&self, path: &str, replies: [Reply; N]) {
        self.state.lock().unwrap().replies.insert(path.to_owned(), replies.into());
    }

    /// Whether the head or body of any request held all of these.
    pub fn saw<const N: usize>(&self, texts: [&str; N]) -> bool {
        let seen = &self.state.lock().unwrap().seen;
        seen.iter().any(|request| texts.iter().all(|text| request.contains(text)))
    }
}

fn serve(stream: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let (mut reader, mut request) = (BufReader::new(&stream), String::new());
    while reader.read_line(&mut request)? > 2 {}
    let length = request.lines().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
    reader.take(length.unwrap_or(0)).read_to_string(&mut request)?;
    let reply = {
        let mut state = state.lock().unwrap();
        state.seen.push(request.clone());
        match state.replies.get_mut(request.split([' ', '?']).nth(1).unwrap_or_default()) {
            Some(replies) if replies.len() > 1 => replies.remove(0),
            Some(replies) => replies[0].clone(),
            None => Reply::status(404),
        }
    };
    (&stream).write_all(&[reply.head.as_bytes(), b"\r\n", &reply.body].concat())?;
    if reply.hangs {
        io::copy(&mut &stream, &mut io::sink())?;
    }
    Ok(())
}
