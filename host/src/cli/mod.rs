//! The command line. A command that needs the database is a client of the host.

mod approvals;
mod audit;
mod calls;
mod check;
mod client;
mod configure;
mod connect;
mod doctor;
mod keys;
mod logs;
mod mcp;
mod output;
mod plugin;
mod remote;
mod runs;
mod schedules;
mod serve;
mod server_import;
mod servers;
mod status;
mod stdio;
mod task;
mod transfer;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use pegboard_store::ListId;

use pegboard::config::{EntryKey, Listen, Name};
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
        /// The address for HTTP, instead of `listen` in pegboard.toml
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
    /// Check the home, config, database, plugins, servers and runtimes; exits with 1 on a problem
    Doctor {
        #[arg(long)]
        json: bool,
    },
    /// Open the web console, signed in
    Console(connect::ConsoleOptions),
    /// Stop the host, giving calls in flight 10 seconds
    Stop,
    /// Print the host's log, or one plugin's or server's part of it
    Logs { key: Option<EntryKey> },
    /// List the tools
    Tools {
        #[arg(long, value_name = "P", default_value_t)]
        profile: Name,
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
        #[arg(long, value_name = "P", default_value_t)]
        profile: Name,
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
    Connect(connect::Options),
    /// Import or restart other MCP servers
    #[command(subcommand)]
    Server(servers::Command),
    /// Log in to a remote server with OAuth
    Login(servers::Which),
    /// Forget a remote server's tokens
    Logout(servers::Which),
    /// Issue, list or revoke HTTP keys
    #[command(subcommand)]
    Key(keys::Command),
    /// Show the calls that wait for approval
    Approvals {
        #[arg(long)]
        json: bool,
    },
    /// Let a waiting call run, with exactly the arguments shown
    Approve {
        id: String,
        /// Also save a rule that allows this tool for the caller's profile
        #[arg(long)]
        always: bool,
    },
    /// Refuse a waiting call
    Deny { id: String },
    /// Show or revoke the rules that `approve --always` saved
    Rules {
        #[arg(long)]
        json: bool,
        #[command(subcommand)]
        command: Option<approvals::RulesCommand>,
    },
    /// Show the runs of tasks by agents
    Runs(runs::Options),
    /// Add tasks at set times
    Schedule(schedules::Options),
    /// Show messages from agents, failures and calls that waited for approval
    Inbox {
        /// Empty it afterwards
        #[arg(long)]
        clear: bool,
        #[arg(long)]
        json: bool,
    },
    /// Show who called what
    Audit(audit::Options),
    /// Work with pegboard.toml
    #[command(subcommand)]
    Config(ConfigCommand),
    /// Work with the secrets that pegboard.toml names as ${NAME}
    #[command(subcommand)]
    Secret(SecretCommand),
    /// Write, publish, install and switch plugins
    #[command(subcommand)]
    Plugin(plugin::Command),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    #[command(hide = true)]
    Man { dir: PathBuf },
    /// The host's compiler process
    #[command(hide = true)]
    Compile,
    /// The process that ends a server's processes
    #[command(hide = true)]
    Watch { program: OsString, args: Vec<OsString> },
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
    let (chosen, home) = (home.clone(), || Home::open(home));
    let client = |profile| mcp::Client::connect(chosen.clone(), profile);
    match command {
        Command::Compile => {
            pegboard::process::give_way();
            return Ok(pegboard_sandbox::compile_from_stdin()?);
        }
        Command::Watch { program, args } => {
            return Ok(pegboard::process::watcher::run(program, args)?);
        }
        Command::Call { tool, arguments, profile } => {
            return calls::call(|| client(Some(profile)), &tool, &arguments);
        }
        Command::Doctor { json } => return doctor::run(&Home::open_existing(chosen)?, json),
        Command::Serve { detached: true, .. } => serve::detached(home()?),
        Command::Serve { listen, .. } => serve::foreground(home()?, listen),
        Command::Stdio(options) => stdio::run(&home()?, options),
        Command::Status { json } => status::show(&home()?, json),
        Command::Console(options) => connect::console(&home()?, options),
        Command::Stop => serve::stop(&home()?),
        Command::Logs { key } => logs::show(&home()?, key),
        Command::Plugin(command) => plugin::run(home, command),
        Command::Tools { json, profile } => calls::tools(client(Some(profile))?, json),
        Command::Task(options) => task::run(chosen, options),
        Command::Import { path, list, dry_run } => transfer::import(&home()?, &path, list, dry_run),
        Command::Export { file } => transfer::export(&home()?, file.as_deref()),
        Command::Backup { file } => transfer::backup(&home()?, &file),
        Command::Restore { file } => transfer::restore(&home()?, &file),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "pegboard", &mut script);
            output::data(str::from_utf8(&script)?)
        }
        Command::Man { dir } => {
            let mut command = Cli::command().disable_help_subcommand(true);
            command.build();
            Ok(clap_mangen::generate_to(command, dir)?)
        }
        Command::Init { id } => configure::init(&home()?, id),
        Command::Connect(options) => connect::show(&home()?, options),
        Command::Server(command) => servers::run(&home()?, command),
        Command::Login(which) => servers::login(&home()?, which.into()),
        Command::Logout(which) => servers::logout(&home()?, which.into()),
        Command::Key(command) => keys::run(&home()?, command),
        Command::Approvals { json } => approvals::show(&home()?, json),
        Command::Approve { id, always } => approvals::approve(&home()?, id, always),
        Command::Deny { id } => approvals::deny(&home()?, id),
        Command::Rules { json, command } => approvals::rules(&home()?, json, command),
        Command::Runs(options) => runs::show(&home()?, options),
        Command::Schedule(options) => schedules::run(chosen, options),
        Command::Inbox { clear, json } => runs::inbox(&home()?, clear, json),
        Command::Audit(options) => audit::show(&home()?, options),
        Command::Config(ConfigCommand::Check) => check::run(&home()?),
        Command::Secret(SecretCommand::Set { name }) => configure::set_secret(&home()?, &name),
    }?;
    Ok(ExitCode::SUCCESS)
}
