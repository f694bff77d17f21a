//! The imports that only pass a question on to the host. During `describe` there is no call.

use crate::contract::pegboard::plugin::{calls, config, context, questions};
use crate::instance::State;
use crate::{Answer, CallerInfo, Question};

const MAX_QUESTION: usize = 1 << 20;
/// Of a path or a tool, since a denial quotes it.
const MAX_NAME: usize = 4096;

impl config::Host for State {
    fn get(&mut self) -> String {
        self.shared.settings.config.to_string()
    }
}

impl context::Host for State {
    fn caller(&mut self) -> CallerInfo {
        let nobody = || CallerInfo { name: String::new(), list: String::new(), task: None };
        self.call.as_ref().map_or_else(nobody, |call| call.services.caller())
    }

    fn may_see_list(&mut self, id: String) -> bool {
        self.call.as_ref().is_some_and(|call| call.services.may_see_list(&id, !call.read_only))
    }

    fn may_access(&mut self, path: String, write: bool) -> bool {
        if path.len() > MAX_NAME {
            return false;
        }
        let checked = self.shared.permissions.check_path(path.as_ref(), write);
        self.call
            .as_ref()
            .is_some_and(|call| checked.map_err(|denial| call.services.note_denial(denial)).is_ok())
    }

    fn progress(&mut self, done: f64, total: Option<f64>, message: Option<String>) {
        self.call.as_ref().inspect(|call| call.services.progress(done, total, message));
    }
}

impl calls::Host for State {
    async fn call(&mut self, tool: String, arguments: String) -> Result<String, String> {
        let services = self.call.as_ref().ok_or("no call is running")?.services.clone();
        if tool.len() > MAX_NAME || arguments.len() > crate::MAX_RESULT {
            return Err(format!(
                "the call is too large; the limit is {} MiB",
                crate::MAX_RESULT >> 20
            ));
        }
        if let Err(denial) = self.shared.permissions.check_tool(&tool) {
            let message = format!("calling {denial}");
            services.note_denial(denial);
            return Err(message);
        }
        services.call_tool(&tool, &arguments).await
    }
}

impl questions::Host for State {
    fn ask(&mut self, message: String, schema: String, state: String) {
        let Some(call) = &mut self.call else { return };
        if !self.shared.permissions.needs.questions {
            call.failure = Some(
                "the plugin asked a question without declaring the need `questions`".to_owned(),
            );
        } else if message.len() + schema.len() + state.len() > MAX_QUESTION {
            call.failure =
                Some(format!("the plugin's question is larger than {MAX_QUESTION} bytes"));
        } else {
            call.question = Some(Question { message, schema, state });
        }
    }

    fn answer(&mut self) -> Option<Answer> {
        self.call.as_ref()?.answer.clone()
    }
}
