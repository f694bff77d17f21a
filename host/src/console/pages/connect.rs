//! How to add pegboard to each client, and the keys that have been issued.

use anyhow::Result;
use clap::ValueEnum;
use maud::{Markup, html};

use super::{NotFound, Page, View};
use crate::access::keys::KeyInfo;
use crate::connect::{Client, KEEP_SERVING, Snippet};
use crate::console::actions::profile_in;
use crate::console::widgets::{ago, grave_button, hidden, options, outcome, prose, verbatim};

pub fn page(view: &View) -> Result<Page> {
    let (host, profile) = (&view.host, profile_in(&view.query, "profile")?.unwrap_or_default());
    host.check_standing(Some(&profile), None).map_err(|why| NotFound(why.to_string()))?;
    let keys = host.keys.list();
    let body = html! {
        .heading {
            h1 { "Connect" }
            form.filters action="/connect" {
                label.beside { "Profile" select name="profile" { (options(profile.as_str(), view.config.profiles.keys().map(|it| (it, it.as_str())))) } }
            }
        }
        p.hint {
            "On this machine, a client starts pegboard by itself and needs no key. Others call "
            code { (view.status.public_url.as_deref().or(view.status.url.as_deref()).unwrap_or_default()) } " with one."
        }
        @for client in Client::value_variants() {
            section.panel id={ (client.name()) "-" (profile) } {
                h2 { (client.title()) }
                (shown(&client.over_stdio(&host.console.program, &host.home, &profile)?))
                form method="post" action="/do/connect" data-stays {
                    (hidden(&[("client", &client.name()), ("profile", profile.as_str())]))
                    button { "Use HTTP instead, with a new key" }
                    (outcome())
                }
            }
        }
        @if !keys.is_empty() {
            section #keys {
                h2 { "Keys" }
                table {
                    thead { tr { th.grow { "Name" } th { "Profile" } th.optional { "Issued" } td {} } }
                    tbody { @for KeyInfo { name, profile, created_at, .. } in &keys {
                        tr id={ "key-" (name) } {
                            td.grow { (name) } td { (profile) } td.optional.faint { (ago(*created_at)) }
                            td { (grave_button("Revoke", &format!("Revoke the key {name}? Its calls end at once."), "revoke-key", &[("id", name.as_str())])) }
                        }
                    } }
                }
            }
        }
    };
    Ok(Page::new("Connect", body))
}

pub fn with_new_key(snippet: &Snippet) -> Markup {
    html! { (shown(snippet)) p.hint { "The key is shown only now. " (prose(KEEP_SERVING)) } }
}

fn shown(Snippet { file, text }: &Snippet) -> Markup {
    html! {
        p.faint { @match file { Some(file) => { "Merge this into " (file) ":" } None => "Run this:", } }
        .snippet { (verbatim(text)) button type="button" data-copies { "Copy" } }
    }
}
