//! A home whose list `work` runs its tasks in `~/work`, as the profile `worker`.

use std::ops::Deref;
use std::path::PathBuf;

use super::*;
use crate::access::peer::Peer;
use crate::access::succeeded;

/// Runs whatever follows `DO: ` in its prompt. `hold` hands the run to the test, as a [`Run`].
/// It reads its input to the end before anything else.
const AGENT: &str = r#"
own="$HOME/$PEGBOARD_TASK"
pegboard() { "$EXECUTABLE" "$@"; }
hold() {
    { echo "PID=$$"; env; } > "$own.draft" && mv "$own.draft" "$own.held"
    until [ -e "$own.go" ] || [ ! -d "$HOME" ]; do sleep 0.05; done
    rest=$(cat "$own.go"); rm "$own.go"; eval "$rest"
}
cat > "$own.prompt"
echo "$PEGBOARD_TASK" >> "$HOME/started"
eval "$(sed -n 's/.*DO: //p' "$own.prompt")"
"#;

pub struct Workshop(Pegboard);

impl Deref for Workshop {
    type Target = Pegboard;

    fn deref(&self) -> &Pegboard {
        &self.0
    }
}

impl Workshop {
    pub fn new() -> Self {
        Self::with("")
    }

    /// `more` extends the usual entries by dotted keys, such as `lists.work.worktree = true`.
    pub fn with(more: &str) -> Self {
        let shop = Self(Pegboard::new());
        fs::create_dir(shop.file("work")).unwrap();
        fs::write(shop.file("agent.sh"), AGENT).unwrap();
        shop.configure(&shop.config(more));
        shop
    }

    pub fn config(&self, more: &str) -> String {
        let agent = self.file("agent.sh");
        format!(
            "runtimes.sh.kind = 'command'\nruntimes.sh.command = '/bin/sh'\n\
             runtimes.sh.args = [{agent:?}]\nruntimes.sh.env.EXECUTABLE = {EXECUTABLE:?}\n\
             profiles.worker.runtime = 'sh'\n\
             lists.work.dir = '~/work'\nlists.work.profile = 'worker'\n{more}"
        )
    }

    pub fn reconfigure(&self, more: &str) {
        reconfigure(self, &self.config(more));
    }

    /// A path in the host's `HOME`.
    pub fn file(&self, name: &str) -> PathBuf {
        self.home.with_file_name(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.file(name)).unwrap_or_default()
    }

    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[args, &["--json"]].concat())).unwrap()
    }

    /// Queues a task for the agent, and returns its id.
    pub fn queue(&self, script: &str) -> String {
        self.queue_with(script, json!({}))
    }

    pub fn queue_with(&self, script: &str, mut more: Value) -> String {
        let mut task = json!({
            "title": "Weed", "description": format!("DO: {script}"),
            "listId": "work", "tags": ["agent"], "queueImmediately": true,
        });
        task.as_object_mut().unwrap().append(more.as_object_mut().unwrap());
        let added = self.run(&["call", "tasks__add_task", &task.to_string()]);
        text(&serde_json::from_str::<Value>(&added).unwrap()["id"]).to_owned()
    }

    pub fn resume(&self, id: &str, script: &str) {
        self.run(&["task", "resume", id, &format!("DO: {script}")]);
    }

    /// Sets a schedule that is not due while a test lasts.
    pub fn schedule(&self, id: &str, script: &str) {
        let set = ["schedule", "set", id, "--title", "Water", "--list", "work", "--interval", "1h"];
        self.run(&[&set[..], &["--description", &format!("DO: {script}")]].concat());
    }

    /// Returns the id of the schedule's latest task.
    pub fn fire(&self, id: &str) -> String {
        self.run(&["schedule", "fire", id]);
        text(&self.json(&["schedule", "show", id])["lastTaskId"]).to_owned()
    }

    pub fn task(&self, id: &str) -> Value {
        self.json(&["task", "show", id])
    }

    #[track_caller]
    pub fn ended(&self, id: &str, status: &str) -> Value {
        let is_over = |task: &Value| task["status"] != "queued" && task["status"] != "running";
        let task = eventually(|| Some(self.task(id)).filter(is_over));
        assert_eq!(task["status"], status, "{:.2000}", task.to_string());
        task
    }

    /// The result of a task that must succeed.
    #[track_caller]
    pub fn result(&self, id: &str) -> String {
        self.ended(id, "done")["result"].as_str().unwrap_or_default().trim().to_owned()
    }

    /// The `failureReason` of a task that must fail.
    #[track_caller]
    pub fn reason(&self, id: &str) -> String {
        text(&self.ended(id, "failed")["failureReason"]).to_owned()
    }

    #[track_caller]
    pub fn assert_waits(&self, id: &str, reason: &str) {
        let task = self.task(id);
        assert_eq!(task["status"], "queued", "{task}");
        assert_mentions(text(&task["waitingFor"]), &[reason]);
    }

    /// Runs a task of the lowest priority, before which any other that may start has started.
    #[track_caller]
    pub fn drain(&self) -> String {
        let id = self.queue_with("", json!({"priority": 4}));
        self.result(&id);
        id
    }

    /// The task of each process that has started, in order.
    pub fn started(&self) -> Vec<String> {
        self.read("started").lines().map(str::to_owned).collect()
    }

    /// The record of each run, once none is running.
    #[track_caller]
    pub fn runs(&self) -> Vec<Value> {
        eventually(|| {
            Some(rows(self, &["runs"]))
                .filter(|it| it.iter().all(|run| run["outcome"] != "running"))
        })
    }

    /// Waits for the task's run to call `hold`.
    #[track_caller]
    pub fn held(&self, id: &str) -> Run {
        let held = self.file(&format!("{id}.held"));
        let listed = eventually(|| fs::read_to_string(&held).ok());
        fs::remove_file(&held).unwrap();
        let env: Value = listed.lines().filter_map(|line| line.split_once('=')).collect();
        let [url, key] = ["PEGBOARD_URL", "PEGBOARD_KEY"].map(|it| text(&env[it]).to_owned());
        Run { id: id.to_owned(), web: Web::new(url, key), env, go: held.with_extension("go") }
    }

    /// Queues a task and holds its run.
    #[track_caller]
    pub fn hold(&self) -> Run {
        self.held(&self.queue("hold"))
    }
}

/// A run that waits while the test acts with its key.
pub struct Run {
    /// Of its task.
    pub id: String,
    pub env: Value,
    pub web: Web,
    go: PathBuf,
}

impl Run {
    /// The whole reply.
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        Peer::stateless(&self.web).call(tool, arguments)
    }

    #[track_caller]
    pub fn tasks(&self, tool: &str, arguments: Value) -> Value {
        let mut reply = self.call(&format!("tasks__{tool}"), arguments);
        assert!(succeeded(&reply), "{reply}");
        reply["result"]["structuredContent"].take()
    }

    #[track_caller]
    pub fn refusal(&self, tool: &str, arguments: Value) -> String {
        let reply = self.call(&format!("tasks__{tool}"), arguments);
        assert_eq!(reply["result"]["isError"], true, "{reply}");
        text_of(&reply["result"])
    }

    /// Lets the agent go on with this script.
    pub fn release(&self, script: &str) {
        let draft = self.go.with_extension("next");
        fs::write(&draft, script).unwrap();
        fs::rename(draft, &self.go).unwrap();
    }
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    let Value::String(text) = value else { panic!("{value} is not text") };
    text
}

pub fn fields(object: &Value, names: &[&str]) -> Value {
    names.iter().map(|name| object[name].clone()).collect()
}
