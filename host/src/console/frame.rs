//! What surrounds every page.

use maud::{DOCTYPE, Markup, html};

use super::assets::{self, EDITION};
use super::pages::{Page, View, inbox};
use super::widgets::{button, prose};

const SECTIONS: [(&str, &str); 6] = [
    ("Tasks", "/"),
    ("Tools", "/tools"),
    ("Inbox", "/inbox"),
    ("Schedules", "/schedules"),
    ("Audit", "/audit"),
    ("Connect", "/connect"),
];

pub fn around(view: &View, page: Page) -> Markup {
    let (waiting, status) = (view.host.gateway.approvals.count(), &view.status);
    let notes = view
        .host
        .operations
        .read()
        .ok()
        .and_then(|it| inbox::notifications(&it).ok())
        .map_or(0, |it| it.len());
    let current = |path: &str| {
        let section = path.trim_start_matches('/');
        (view.section == section || (view.section == "tasks" && section.is_empty()))
            .then_some("page")
    };
    let title = if waiting == 0 { page.title } else { format!("({waiting}) {}", page.title) };
    let body = html! {
        a.skip href="#main" { "Skip to the content" }
        header.top {
            (brand())
            nav aria-label="Sections" {
                @for (name, path) in SECTIONS {
                    a href=(path) aria-current=[current(path)] {
                        (name)
                        @if name == "Inbox" && waiting > 0 { " " span.badge.urgent title="Calls that wait for you" { (waiting) } }
                        @else if name == "Inbox" && notes > 0 { " " span.badge title="Notifications" { (notes) } }
                    }
                }
            }
            (button("Sign out", "sign-out", &[]))
        }
        #banners {
            #trouble data-keep role="status" {}
            @for warning in status.config_error.iter().chain(&status.warnings) { p.banner { (prose(warning)) } }
        }
        main #main tabindex="-1" data-follows-files[page.follows_files] { (page.body) }
    };
    document(&title, body)
}

pub fn signed_out(why: &str) -> Markup {
    document("Sign in", html! { main #gate.gate { (brand()) h1 { "Sign in" } p { (prose(why)) } } })
}

fn brand() -> Markup {
    html! { a.brand href="/" { img src=(assets::url("icon.svg")) alt="" width="20" height="20"; "pegboard" } }
}

fn document(title: &str, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" data-edition=(*EDITION) {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · pegboard" }
                link rel="icon" href=(assets::url("icon.svg"));
                link rel="stylesheet" href=(assets::url("console.css"));
                script type="module" src=(assets::url("console.js")) {}
            }
            body { (body) #toast data-keep role="status" {} }
        }
    }
}
