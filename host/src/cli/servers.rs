//! `server restart`, `login` and `logout`.

use std::io::IsTerminal;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use axum::Router;
use axum::extract::{RawQuery, State};
use axum::routing::get;
use pegboard::config::contact::Way;
use pegboard::config::secrets::Secrets;
use pegboard::config::server::ServerId;
use pegboard::config::{Config, EntryKey, Name};
use pegboard::control::{Order, Request};
use pegboard::home::Home;
use pegboard::login::Login;
use reqwest::Url;
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use super::output::{remark, say};
use super::{client, server_import};

const LOGIN_TIME: Duration = Duration::from_secs(600);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add the servers of Claude Code, Claude Desktop, Cursor, VS Code, Codex or Gemini
    Import {
        /// The client's file, such as .mcp.json or ~/.codex/config.toml
        file: PathBuf,
        /// Report what would happen, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// End a server's processes or sessions, and start afresh
    Restart(Which),
}

#[derive(clap::Args)]
pub struct Which {
    key: EntryKey,
    /// For a profile's own server
    #[arg(long, value_name = "P")]
    profile: Option<Name>,
}

impl From<Which> for ServerId {
    fn from(Which { key, profile }: Which) -> Self {
        Self { profile, key }
    }
}

pub fn run(home: &Home, command: Command) -> Result<()> {
    match command {
        Command::Import { file, dry_run } => server_import::run(home, &file, dry_run),
        Command::Restart(which) => {
            let id = ServerId::from(which);
            client::order(home, Order::Restart(id.clone()))?;
            say(format!("server `{}` is starting afresh", id.key))
        }
    }
}

pub fn login(home: &Home, id: ServerId) -> Result<()> {
    let (config, key) = (Config::read(home)?, &id.key);
    let entry = config.all_servers().find(|(other, _)| *other == id);
    let (_, entry) = entry.with_context(|| format!("there is no server `{key}`; add it to pegboard.toml, or give --profile for a profile's own"))?;
    let mut secrets = Secrets::read(home);
    secrets.caller = Some(Name::default());
    let Way::Remote(endpoint) = entry.contact(home, &Default::default(), &mut secrets)?.way else {
        bail!(
            "server `{key}` is a program, which takes its tokens in `env`; only a `url` has a login"
        )
    };
    ensure!(
        !endpoint.headers.contains_key("authorization"),
        "server `{key}` sends its own Authorization header; remove that to use a login"
    );
    let port = endpoint.oauth.callback_port;
    let runtime = pegboard::process::runtime()?;
    let visit = visit_browser(Login::new(home, id.clone(), *endpoint), port);
    runtime.block_on(visit).with_context(|| format!("cannot log in to server `{key}`"))?;
    client::find(home, &Request::Order(Order::Restart(id.clone())), &[])?;
    say(format!("logged in to server `{key}`"))
}

async fn visit_browser(login: Login, port: u16) -> Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    let listener =
        listener.context("cannot listen for the browser; choose another oauth.callback_port")?;
    let mut redirect: Url = format!("http://{}/callback", listener.local_addr()?).parse()?;
    let begun = login.begin(&redirect).await?;
    let (arrive, mut arrivals) = mpsc::channel(16);
    let callback = get(async |State(arrive): State<mpsc::Sender<_>>, RawQuery(query)| {
        let (tell, told) = tokio::sync::oneshot::channel::<&str>();
        let _ = arrive.send((query, tell)).await;
        told.await.unwrap_or("This is not the login that pegboard is waiting for.")
    });
    let (done, stopping) = tokio::sync::oneshot::channel::<()>();
    let server =
        axum::serve(listener, Router::new().route("/callback", callback).with_state(arrive));
    let server =
        tokio::spawn(server.with_graceful_shutdown(async { drop(stopping.await) }).into_future());

    remark("Open this address in a browser on this machine:");
    say(begun.url())?;
    if std::io::stdout().is_terminal() {
        pegboard::process::open_in_browser(begun.url());
    }
    let parameter = |url: &Url, name| {
        url.query_pairs().find(|(it, _)| it == name).map(|(_, value)| value.into_owned())
    };
    let state = parameter(&begun.url().parse()?, "state");
    let arrival = async {
        // Any page can send the browser here, but only the authorization server knows the state.
        while let Some((query, tell)) = arrivals.recv().await {
            redirect.set_query(query.as_deref());
            if parameter(&redirect, "state") == state {
                return Some(tell);
            }
        }
        None
    };
    let tell = tokio::time::timeout(LOGIN_TIME, arrival).await.ok().flatten();
    let tell =
        tell.context("the browser did not come back within ten minutes; run the command again")?;
    let outcome = match parameter(&redirect, "error") {
        Some(error) => Err(anyhow::anyhow!("the authorization server answered {error:.200}")),
        None => begun.finish(&redirect).await,
    };
    let _ = tell.send(if outcome.is_ok() {
        "pegboard is logged in. You can close this page."
    } else {
        "The login failed; the terminal says why."
    });
    drop(done);
    let _ = tokio::time::timeout(Duration::from_secs(1), server).await;
    outcome
}

pub fn logout(home: &Home, id: ServerId) -> Result<()> {
    let (path, key) = (home.login(&id), id.key.clone());
    ensure!(path.exists(), "there is no login for server `{key}`");
    std::fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
    // The entry may be gone already, and then there is nothing to restart.
    let _ = client::find(home, &Request::Order(Order::Restart(id)), &[]);
    say(format!("logged out of server `{key}`"))
}
