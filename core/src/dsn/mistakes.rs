//! What gets into a DSN by accident, and would silently name another namespace.
//!
//! Parts are checked before they are decoded, so percent-encoding writes any of this on purpose.
//! Passwords are not checked: they may contain anything, and a wrong one is no silent failure.

use super::malformed;
use crate::Result;

const QUOTES: [char; 7] = ['"', '\'', '`', '“', '”', '‘', '’'];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// A name or a list of hosts, in which less is plausible.
    Authority,
    Text,
}

pub fn refuse_in(part: Part, text: &str) -> Result<()> {
    let text = text.trim();
    let problem = if has_placeholder(text) {
        "it has a variable or placeholder that nothing replaced. Put the value in its place, or \
         write a real $ as %24"
    } else if has_comment(part, text) {
        "it has a comment in it. Move that to a line of its own, or write a real # as %23"
    } else if has_stray_option(part, text) {
        "an option is out of place. Put ? before the first option and & before each other one, as \
         in shm://shop?user=www-data&timeout=1, or write a real & as %26 and = as %3D"
    } else if has_quote(text) {
        "it has a quote in it. Remove the quotes, or write a real one as %22 or %27"
    } else if text.contains(is_invisible) {
        "it has a line break or an invisible character in it. Type it again"
    } else if text.ends_with([';', ',', '\\']) {
        "a stray ; or , or \\ ends a part of it. Remove that, or percent-encode it"
    } else {
        return Ok(());
    };
    Err(malformed(problem))
}

/// For a DSN without a scheme, where one of the above may be the reason.
pub fn refuse_at_start(text: &str) -> Result<()> {
    let start = text.split_once("://").map_or(text, |(start, _)| start);
    match has_placeholder(start) || has_quote(start) || start.contains(is_invisible) {
        true => refuse_in(Part::Text, start),
        false => Ok(()),
    }
}

/// `${A}`, `$A`, `$(a)`, `{{ a }}`, `<a>`, and the `%a%` and `%env(A)%` of Symfony.
fn has_placeholder(text: &str) -> bool {
    let starts_name = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    let is_escape = |rest: &str| rest.get(..2).is_some_and(|two| hex::decode(two).is_ok());
    after(text, '$').any(|rest| starts_name(rest) || rest.starts_with(['{', '(']))
        || text.contains("{{")
        || after(text, '<').any(|rest| starts_name(rest) && rest.contains('>'))
        || after(text, '%').any(|rest| starts_name(rest) && !is_escape(rest) && rest.contains('%'))
}

fn has_comment(part: Part, text: &str) -> bool {
    let is_comment = |word: &str| word.starts_with(['#', ';']) || word.starts_with("//");
    part == Part::Authority && text.contains(['#', ';'])
        || text.split_whitespace().skip(1).any(is_comment)
}

fn has_stray_option(part: Part, text: &str) -> bool {
    let is_option = |rest: &str| {
        let is_letter = |c: char| c.is_ascii_alphabetic() || c == '_';
        rest.split_once('=').is_some_and(|(name, _)| name.chars().all(is_letter))
    };
    part == Part::Authority && text.contains(['&', '='])
        || "&?;, ".chars().any(|separator| after(text, separator).any(is_option))
}

/// An apostrophe inside a word, as in `/home/o'brien`, is no quote.
fn has_quote(text: &str) -> bool {
    text.contains(['"', '`', '“', '”'])
        || text.split('/').any(|piece| piece.starts_with(QUOTES) || piece.ends_with(QUOTES))
}

fn is_invisible(c: char) -> bool {
    c.is_control() || matches!(c, '\u{a0}' | '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}')
}

/// What follows each `mark`.
fn after(text: &str, mark: char) -> impl Iterator<Item = &str> {
    text.match_indices(mark).map(|(at, mark)| &text[at + mark.len()..])
}
