//! The console as its script uses it, without a real browser.

use ureq::http::Response;
use ureq::{Agent, Body};

#[derive(Clone)]
pub struct Browser {
    pub origin: String,
    pub cookie: String,
    pub proof: String,
    pub agent: Agent,
}

impl Browser {
    pub fn agent() -> Agent {
        Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .build()
            .new_agent()
    }

    /// `link` is what `console --print` printed.
    pub fn signed_in(link: &str) -> Self {
        let agent = Self::agent();
        let response = agent.get(link.trim()).call().unwrap();
        let header = |name| response.headers()[name].to_str().unwrap();
        Self {
            origin: link.split_once("/sign-in").unwrap().0.to_owned(),
            cookie: header("set-cookie").split(';').next().unwrap().to_owned(),
            proof: header("location").strip_prefix("/#proof=").unwrap().to_owned(),
            agent,
        }
    }

    pub fn get(&self, path: &str) -> Response<Body> {
        self.agent
            .get(format!("{}{path}", self.origin))
            .header("cookie", &self.cookie)
            .call()
            .unwrap()
    }

    #[track_caller]
    pub fn page(&self, path: &str) -> String {
        let mut response = self.get(path);
        let text = response.body_mut().read_to_string().unwrap();
        assert_eq!(response.status(), 200, "{path}: {text}");
        text
    }

    /// The status and the body.
    pub fn post(&self, action: &str, fields: &[(&str, &str)]) -> (u16, String) {
        let request = self.agent.post(format!("{}/do/{action}", self.origin));
        let request = request.header("cookie", &self.cookie).header("origin", &self.origin);
        let mut response =
            request.header("x-pegboard-proof", &self.proof).send_form(fields.to_vec()).unwrap();
        (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
    }
}
