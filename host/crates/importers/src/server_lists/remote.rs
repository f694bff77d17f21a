//! Converts a server that is reached over Streamable HTTP.

use serde_json::Value;

use super::draft::Draft;
use super::fields::{self, Fields};
use super::layout::Dialect;
use super::variables;

pub fn convert(draft: &mut Draft, url: &str) {
    let url = draft.value("url", url);
    draft.set("url", url);
    let definition = draft.listed.definition;
    let says_http = !definition["httpUrl"].is_null() || !definition["type"].is_null();
    if draft.layout.dialect == Dialect::Gemini && !says_http {
        draft.note("Gemini's `url` can mean legacy SSE; check that it serves Streamable HTTP.");
    }
    convert_headers(draft);
    if let Some(oauth) = draft.fields.take(&["oauth", "auth"], Fields::of) {
        convert_oauth(draft, oauth);
    }
}

fn convert_headers(draft: &mut Draft) {
    let mut table = toml::Table::new();
    let mut literal = draft.fields.take(&["headers", "http_headers"], fields::pairs);
    if let Some(token) = draft.fields.take(&["bearer_token"], fields::text) {
        literal.get_or_insert_default().push(("Authorization".into(), format!("Bearer {token}")));
    }
    for (name, value) in literal.unwrap_or_default() {
        table.insert(name.clone(), draft.value(&name, &value).into());
    }
    let from_variables = draft.fields.take(&["env_http_headers"], |value| {
        fields::pairs(value).filter(|pairs| pairs.iter().all(|(_, name)| is_variable(name)))
    });
    for (name, variable) in from_variables.unwrap_or_default() {
        table.insert(name, draft.variable(&variable).into());
    }
    let variable = |value: &Value| fields::text(value).filter(|name| is_variable(name));
    if let Some(name) = draft.fields.take(&["bearer_token_env_var"], variable) {
        table.insert("Authorization".into(), format!("Bearer {}", draft.variable(&name)).into());
    }
    if !table.is_empty() {
        draft.set("headers", table);
    }
}

/// People paste the token itself where its variable's name belongs.
fn is_variable(name: &str) -> bool {
    variables::is_name(name) && super::secrets::embedded(name).is_empty()
}

fn convert_oauth(draft: &mut Draft, mut oauth: Fields) {
    if oauth.take(&["enabled"], fields::flag) == Some(false) {
        return draft.note("Its OAuth settings were switched off, and are not carried over.");
    }
    if let Some(id) = oauth.take(&["clientId", "client_id", "CLIENT_ID"], fields::text) {
        let mut table = toml::Table::new();
        table.insert("client_id".into(), draft.value("client_id", &id).into());
        let spellings = ["clientSecret", "client_secret", "CLIENT_SECRET"];
        if let Some(secret) = oauth.take(&spellings, fields::text) {
            table.insert("client_secret".into(), draft.value("client_secret", &secret).into());
        }
        let own_scopes = oauth.take(&["scopes", "scope"], scopes);
        if let Some(scopes) = own_scopes.or_else(|| draft.fields.take(&["scopes"], scopes)) {
            let scopes: Vec<_> = scopes.iter().map(|scope| draft.value("scopes", scope)).collect();
            table.insert("scopes".into(), scopes.into());
        }
        if let Some(port) = oauth.take(&["callbackPort", "callback_port"], port) {
            table.insert("callback_port".into(), i64::from(port).into());
        }
        draft.set("oauth", table);
        draft.note("Its OAuth client must allow pegboard's redirect address.");
    }
    let remaining: Vec<_> = oauth.remaining().map(|name| format!("`{name}`")).collect();
    if !remaining.is_empty() {
        draft.note(format!("OAuth settings not carried over: {}.", remaining.join(", ")));
    }
    draft.note(format!("Sign in with `pegboard login {}`.", draft.key()));
}

fn scopes(value: &Value) -> Option<Vec<String>> {
    let spaced = value.as_str().map(|text| text.split_whitespace().map(str::to_owned).collect());
    spaced.or_else(|| fields::texts(value))
}

fn port(value: &Value) -> Option<u16> {
    fields::text(value)?.parse().ok().filter(|&port| port != 0)
}
