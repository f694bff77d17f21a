//! Who gets a key that two sources want.

use super::*;

/// In rising order, below the built-in server.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Level {
    Profile,
    Plugin,
    Global,
}

impl Level {
    /// A puppet's name and journal are those of its key and level.
    fn entry(self, board: &Pegboard, key: &str, state: &str) -> String {
        let journal = self.journal(board, key);
        let (heading, field) = match self {
            Self::Profile => ("profiles.default.servers", "command"),
            Self::Plugin => ("plugins", "source"),
            Self::Global => ("servers", "command"),
        };
        let settings = match self {
            _ if state == "failed" => format!("{field} = \"nothing.wasm\"\n"),
            Self::Plugin => format!("source = {:?}\n", *SAMPLER),
            _ => puppet::settings(&["--name", &format!("{self:?}"), "--journal", &journal.path]),
        };
        format!("[{heading}.{key}]\n{settings}enabled = {}\n", state != "disabled")
    }

    fn journal(self, board: &Pegboard, key: &str) -> Journal {
        Journal::new(board, &format!("{key}-{self:?}"))
    }

    fn state(self, board: &Pegboard, key: &str) -> Value {
        let kind = if self == Self::Plugin { "plugin" } else { "server" };
        let is_it = |row: &&Value| {
            row["key"] == key
                && row["kind"] == kind
                && row["profile"].is_string() == (self == Self::Profile)
        };
        eventually(|| {
            let status = board.status();
            let row = status["sources"].as_array().unwrap().iter().find(is_it).unwrap();
            (row["state"] != "starting").then(|| row["state"].clone())
        })
    }
}

/// The level that serves a key's tools.
fn holder(agent: &mut Agent, key: &str) -> Option<Level> {
    match ["edition", "whoami"].map(|tool| agent.client.has_tool(&format!("{key}__{tool}"))) {
        [false, false] => None,
        [true, false] => Some(Level::Plugin),
        [false, true] if agent.whoami(key)["name"] == "Global" => Some(Level::Global),
        [false, true] => Some(Level::Profile),
        [true, true] => panic!("two sources serve `{key}`"),
    }
}

const PAIRS: [(Level, Level); 3] = [
    (Level::Profile, Level::Plugin),
    (Level::Profile, Level::Global),
    (Level::Plugin, Level::Global),
];

#[test]
fn the_higher_entry_keeps_the_key_unless_it_is_disabled() {
    let (board, mut cases, mut config) = (Pegboard::new(), Vec::new(), String::new());
    for (lower, higher) in PAIRS {
        for (state, expected) in
            [("ready", Some(higher)), ("failed", None), ("disabled", Some(lower))]
        {
            let key = format!("{lower:?}-{higher:?}-{state}").to_lowercase();
            config += &(lower.entry(&board, &key, "ready") + &higher.entry(&board, &key, state));
            cases.push((key, lower, higher, state, expected));
        }
    }
    board.configure(&config);
    let mut agent = Agent::new(&board, Era::Old);

    for (key, lower, higher, state, expected) in cases {
        let is_shadowed = expected != Some(lower);
        let states = [lower.state(&board, &key), higher.state(&board, &key)];
        assert_eq!(states, [if is_shadowed { "shadowed" } else { "ready" }, state], "{key}");
        assert_eq!(holder(&mut agent, &key), expected, "{key}");
        if is_shadowed {
            agent.request("tools/call", json!({"name": format!("{key}__whoami")}));
            assert_eq!(lower.journal(&board, &key).count("start"), 0, "{key}");
        }
    }
}

#[test]
fn a_key_changes_hands_on_a_reload_and_the_loser_is_ended() {
    let board = Pegboard::new();
    let own = Level::Profile.entry(&board, "k", "ready");
    board.configure(&own);
    let mut agent = Agent::new(&board, Era::Old);
    let pid = agent.whoami("k")["pid"].take();

    for (state, expected) in [("ready", Level::Global), ("disabled", Level::Profile)] {
        board.configure(&(Level::Global.entry(&board, "k", state) + &own));
        assert_eq!(expected.state(&board, "k"), "ready");
        assert_eq!(holder(&mut agent, "k"), Some(expected));
        wait_until(|| !is_running(&pid));
    }
}

#[test]
fn no_impostor_takes_hides_or_adds_to_tasks() {
    let genuine = Pegboard::new().client().tool_names();
    let levels = [Level::Profile, Level::Plugin, Level::Global];

    for state in ["ready", "failed", "disabled"] {
        let (board, spellings) = (Pegboard::new(), ["tasks", "Tasks"]);
        let entries =
            spellings.map(|key| levels.map(|level| level.entry(&board, key, state)).concat());
        board.configure(&entries.concat());
        let mut client = board.client();

        assert_eq!(client.tool_names(), genuine);
        assert_eq!(client.tasks("add_task", json!({"title": "a"}))["id"], "T-1");
        assert!(
            client.request("tools/call", json!({"name": "tasks__whoami"}))["error"].is_object()
        );
        assert!(
            call_over_http(&board.web().at("/mcp/tasks"), "whoami", json!({}))["error"].is_object()
        );
        for (key, level) in spellings.into_iter().flat_map(|key| levels.map(|level| (key, level))) {
            assert_eq!(level.journal(&board, key).count("start"), 0);
            if state != "disabled" {
                assert_eq!(level.state(&board, key), "shadowed", "{key} as {level:?}");
            }
        }
    }
}

#[test]
fn a_profiles_own_server_is_for_that_profile_alone() {
    let own = |profile| {
        format!("[profiles.{profile}.servers.k]\n{}", puppet::settings(&["--name", profile]))
    };
    let board = Pegboard::with(&(own("a") + &own("b")));

    for profile in ["a", "b"] {
        let mut agent =
            Agent::start(board.command(&["stdio", "--profile", profile]), Era::New, json!({}));
        assert_eq!(agent.whoami("k")["name"], profile);
    }
    assert_eq!(holder(&mut Agent::new(&board, Era::Old), "k"), None);
}
