//! The command line. Every command but `serve` is a client of the host.

mod calls;
mod client;
mod configure;
mod connect;
mod logs;
mod mcp;
mod output;
mod serve;
mod status;
mod stdio;
mod task;
mod transfer;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use pegboard_store::ListId;

use pegboard::config::{EntryKey, Listen};
use pegboard::home::Home;
use pegboard::terminal::inert;

#[derive(Parser)]
#[command(name = "pegboard", version, about)]
struct Cli {
    /// The folder that holds all state [default: ~/.pegboard]
    #[arg(long, global = true, env = "PEGBOARD_HOME", value_name = "DIR")]
    home: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

// Each launch builds the arguments of one command only.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Run the host in the foreground
    Serve {
        /// The loopback address for HTTP, instead of `listen` in pegboard.toml
        #[arg(long, value_name = "ADDR")]
        listen: Option<Listen>,
        #[arg(long, hide = true)]
        detached: bool,
    },
    /// Speak MCP on stdin and stdout, starting the host if need be
    Stdio(stdio::Options),
    /// Show the host and the state of each source
    Status {
        #[arg(long)]
        json: bool,
    },
    /// Stop the host, giving calls in flight 10 seconds
    Stop,
    /// Print the host's log, or one plugin's part of it
    Logs { key: Option<EntryKey> },
    /// List the tools
    Tools {
        #[arg(long)]
        json: bool,
    },
    /// Call a tool and print its result; exits with 1 on a tool error
    Call {
        /// Such as tasks__add_task
        tool: String,
        /// A JSON object, or - to read one from stdin
        #[arg(default_value = "{}", value_name = "JSON")]
        arguments: String,
    },
    /// Add, list, show and change tasks
    Task(task::Options),
    /// Add the tasks of beads, Task Master, Backlog.md or `pegboard export`
    Import {
        /// The tracker's file or folder, or the project that holds it
        path: PathBuf,
        /// The list to add to, made if need be [default: this folder's list, else inbox]
        #[arg(long, value_name = "L")]
        list: Option<ListId>,
        /// Report what would happen, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Write all tasks as JSON Lines
    Export {
        /// [default: stdout]
        file: Option<PathBuf>,
    },
    /// Copy the database while the host runs
    Backup { file: PathBuf },
    /// Stop the host and put a backup in the place of the database, which is kept
    Restore { file: PathBuf },
    /// Give this repository a task list of its own
    Init {
        /// The list's id [default: the folder's name]
        id: Option<ListId>,
    },
    /// Print how to add pegboard to an MCP client
    Connect { client: connect::Client },
    /// Work with pegboard.toml
    #[command(subcommand)]
    Config(ConfigCommand),
    /// Work with the secrets that pegboard.toml names as ${NAME}
    #[command(subcommand)]
    Secret(SecretCommand),
    /// List or inspect plugins, or turn one on or off
    #[command(subcommand)]
    Plugin(PluginCommand),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// The host's compiler process
    #[command(hide = true)]
    Compile,
}

#[derive(Subcommand)]
enum ConfigCommand {
    /// Find mistakes, without starting the host
    Check,
}

#[derive(Subcommand)]
enum SecretCommand {
    /// Store a secret, read from a prompt or stdin
    Set { name: String },
}

#[derive(Subcommand)]
enum PluginCommand {
    /// Show each plugin and its state
    List {
        #[arg(long)]
        json: bool,
    },
    /// Show what a plugin asks for, is granted and is missing
    Show {
        key: EntryKey,
        #[arg(long)]
        json: bool,
    },
    /// Turn a plugin on in pegboard.toml
    Enable { key: EntryKey },
    /// Turn a plugin off in pegboard.toml
    Disable { key: EntryKey },
}

pub fn main() -> ExitCode {
    run(Cli::parse()).unwrap_or_else(|error| {
        // The reader of a pipeline such as `| head` has what it wanted.
        if error.is::<output::ReaderGone>() {
            return ExitCode::SUCCESS;
        }
        let _ = writeln!(std::io::stderr(), "error: {}", inert(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}

fn run(Cli { home, command }: Cli) -> Result<ExitCode> {
    let home = || Home::open(home);
    match command {
        Command::Compile => return Ok(pegboard_sandbox::compile_from_stdin()?),
        Command::Call { tool, arguments } => return calls::call(&home()?, &tool, &arguments),
        Command::Serve { detached: true, .. } => serve::detached(home()?),
        Command::Serve { listen, .. } => serve::foreground(home()?, listen),
        Command::Stdio(options) => stdio::run(&home()?, options),
        Command::Status { json } => status::show(&home()?, json),
        Command::Stop => serve::stop(&home()?),
        Command::Logs { key } => logs::show(&home()?, key),
        Command::Plugin(PluginCommand::Show { key, json }) => status::plugin(&home()?, &key, json),
        Command::Tools { json } => calls::tools(&home()?, json),
        Command::Task(options) => task::run(&home()?, options),
        Command::Import { path, list, dry_run } => transfer::import(&home()?, &path, list, dry_run),
        Command::Export { file } => transfer::export(&home()?, file.as_deref()),
        Command::Backup { file } => transfer::backup(&home()?, &file),
        Command::Restore { file } => transfer::restore(&home()?, &file),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "pegboard", &mut script);
            output::data(str::from_utf8(&script)?)
        }
        Command::Init { id } => configure::init(&home()?, id),
        Command::Connect { client } => connect::show(&home()?, client),
        Command::Config(ConfigCommand::Check) => configure::check(&home()?),
        Command::Secret(SecretCommand::Set { name }) => configure::set_secret(&home()?, &name),
        Command::Plugin(PluginCommand::List { json }) => status::plugins(&home()?, json),
        Command::Plugin(PluginCommand::Enable { key }) => {
            configure::switch_plugin(&home()?, &key, true)
        }
        Command::Plugin(PluginCommand::Disable { key }) => {
            configure::switch_plugin(&home()?, &key, false)
        }
    }?;
    Ok(ExitCode::SUCCESS)
}
