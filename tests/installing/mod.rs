//! Plugins on their way from an author to an operator. The tests that need a registry, cosign or
//! another language's tools are in `tests/clients`.

mod adding;
mod authoring;
mod plain;
mod updating;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;

use crate::support::*;

static NEEDY: LazyLock<PathBuf> = LazyLock::new(|| guests::build("needy", "wasm32-wasip2"));
static STANDUP: LazyLock<PathBuf> =
    LazyLock::new(|| guests::build("pegboard-standup", "wasm32-wasip2"));

/// Serves one file on loopback.
struct Shelf {
    url: String,
    /// Without any, it hangs up at once.
    stock: Arc<Mutex<Option<Stock>>>,
}

/// The bytes, and how many of them are sent.
type Stock = (Vec<u8>, usize);

impl Shelf {
    fn holding(bytes: Vec<u8>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/download/plugin.wasm", listener.local_addr().unwrap());
        let shelf = Self { url, stock: Arc::default() };
        shelf.replace(bytes);
        let stock = shelf.stock.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                if let Some((bytes, sent)) = stock.lock().clone() {
                    let head = format!(
                        "HTTP/1.1 200 OK\r\ncontent-length: {}\r\nconnection: close\r\n\r\n",
                        bytes.len()
                    );
                    let _ = stream.write_all(&[head.as_bytes(), &bytes[..sent]].concat());
                }
            }
        });
        shelf
    }

    fn replace(&self, bytes: Vec<u8>) {
        let whole = bytes.len();
        *self.stock.lock() = Some((bytes, whole));
    }

    fn cut_off(&self) {
        self.stock.lock().as_mut().unwrap().1 /= 2;
    }

    fn close(&self) {
        *self.stock.lock() = None;
    }
}

/// The component, with each text swapped for another of its length.
fn edited(path: &std::path::Path, swaps: &[(&str, &str)]) -> Vec<u8> {
    let mut component = fs::read(path).unwrap();
    for (old, new) in swaps {
        for at in Vec::from_iter(memchr::memmem::find_iter(&component, old)) {
            component[at..at + old.len()].copy_from_slice(new.as_bytes());
        }
    }
    component
}

/// The operator's files, and the names of the stored components.
fn files_of(board: &Pegboard) -> ([String; 3], Vec<PathBuf>) {
    let texts = ["pegboard.toml", "pegboard.lock", "secrets.env"];
    let stored = fs::read_dir(board.path("plugins")).into_iter().flatten();
    let mut stored: Vec<_> = stored.map(|it| it.unwrap().path()).collect();
    stored.sort();
    (texts.map(|name| fs::read_to_string(board.path(name)).unwrap_or_default()), stored)
}

/// The output of a command that must fail and change nothing.
#[track_caller]
fn refusal(board: &Pegboard, args: &[&str], input: &str) -> String {
    let before = files_of(board);
    let output = board.feed(args, input);
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    assert_eq!(files_of(board), before);
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}
