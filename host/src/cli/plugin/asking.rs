//! Questions for the operator. Without a terminal, each answer is the next line of stdin.

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result, bail};
use pegboard::terminal::inert_line;

pub fn consent(question: &str, is_given: bool) -> Result<()> {
    if is_given {
        return Ok(());
    }
    match line(&format!("{question} [y/N] "))?.map(|it| it.to_lowercase()).as_deref() {
        Some("y" | "yes") => Ok(()),
        Some(_) => bail!("declined; nothing has changed"),
        None => bail!("there is nobody to ask, so nothing has changed; pass --yes to agree"),
    }
}

/// `None` at the end of the input.
pub fn line(prompt: &str) -> Result<Option<String>> {
    let _ = write!(io::stderr(), "{}", inert_line(prompt));
    let answer =
        io::stdin().lines().next().transpose().context("cannot read the answer as text")?;
    if answer.is_none() || !io::stdin().is_terminal() {
        let _ = writeln!(io::stderr());
    }
    Ok(answer.map(|it| it.trim_start_matches('\u{feff}').trim().to_owned()))
}

pub fn hidden(prompt: &str) -> Result<Option<String>> {
    if !io::stdin().is_terminal() {
        return line(prompt);
    }
    Ok(Some(rpassword::prompt_password(inert_line(prompt))?.trim().to_owned()))
}
