//! Who may use a namespace: the DSN options `user` and `group`.

use std::fmt::Display;

use rustix::process::{getegid, geteuid, getgroups};

use super::remedy::{self, Grantee, Object};
use crate::{Error, Result};

pub const ROOT: u32 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub user: Option<u32>,
    pub group: Option<u32>,
}

impl Access {
    /// Who is to own what this process creates.
    pub fn owner(&self) -> u32 {
        match current_user() {
            ROOT => self.user.unwrap_or(ROOT),
            me => me,
        }
    }

    /// Refuses a process that the options themselves leave out.
    pub fn check_caller(&self, what: impl Display) -> Result<()> {
        let me = current_user();
        let problem = match (self.user, self.group) {
            _ if me == ROOT || self.user == Some(me) => return Ok(()),
            (_, Some(group)) if !is_member(group) => {
                format!("is not in the group {}. To fix that, {}", group_name(group), join(group))
            }
            (Some(user), None) => {
                let user = user_name(user);
                format!("cannot act for {user}. To fix that, run this as {user} or as root")
            }
            _ => return Ok(()),
        };
        Err(denied(what, format!("{} {problem}", user_name(me))))
    }

    /// Refuses something that exists and is somebody else's, even to root: any user could have made
    /// it. Going on with a namespace of one's own instead would give a lock two holders.
    pub fn check_existing(
        &self,
        object: Object,
        owner: u32,
        shared_with: Option<u32>,
    ) -> Result<()> {
        let expected = self.user.unwrap_or_else(current_user);
        let problem = match self.group {
            Some(group) if shared_with == Some(group) => return Ok(()),
            None if owner == expected => return Ok(()),
            Some(group) => {
                let (owner, group) = (user_name(owner), group_name(group));
                format!(
                    "it belongs to {owner} and is not shared with the group {group}. If you trust \
                     {owner}, {}, and set group={group} in every DSN that names it",
                    object.grant(Grantee::Group(&group), &[]),
                )
            }
            None => format!(
                "it belongs to {}, not {}. {}",
                user_name(owner),
                user_name(expected),
                way_in(object, owner, expected, shared_with)
            ),
        };
        Err(denied(object, format!("{problem}. Or choose another namespace")))
    }

    /// Calls `describe` with whom this process's files are for.
    pub fn with_grantee<T>(&self, describe: impl FnOnce(Grantee) -> T) -> T {
        match self.group {
            Some(group) => describe(Grantee::Group(&group_name(group))),
            None => describe(Grantee::User(&user_name(self.owner()))),
        }
    }
}

/// How a process without the option `group` gets to use what belongs to `owner`.
fn way_in(object: Object, owner: u32, expected: u32, shared_with: Option<u32>) -> String {
    let (owner_name, me) = (user_name(owner), user_name(expected));
    let is_foreign = matches!(object, Object::ForeignFolder(_));
    match shared_with {
        _ if current_user() == ROOT && owner != ROOT => {
            format!("If you trust {owner_name}, set user={owner_name} in the DSN")
        }
        Some(group) if is_member(group) => {
            format!("To fix that, set group={} in the DSN", group_name(group))
        }
        Some(group) if group != ROOT && !is_foreign => {
            format!("To share it, set group={} in the DSN, and {}", group_name(group), join(group))
        }
        _ if owner == ROOT || is_foreign => format!(
            "To fix that, {}, and set user={me} in the DSN of whatever runs as root",
            object.grant(Grantee::User(&me), &[])
        ),
        _ if has_account(owner) && has_account(expected) => {
            let group = format!("rsipc-{owner}");
            let [first, second] = [owner_name, me].map(|user| remedy::join_group(&user, &group));
            format!(
                "To share it, {}, set group={group} in every DSN that names it, and restart the \
                 programs of both users",
                object.grant(
                    Grantee::Group(&group),
                    &[format!("groupadd -f {group}"), first, second]
                )
            )
        }
        _ => format!("To fix that, run this as {owner_name}"),
    }
}

/// How this process becomes a member.
fn join(group: u32) -> String {
    if !has_account(current_user()) || uzers::get_group_by_gid(group).is_none() {
        return format!("start it with the group {group} (Docker: --group-add {group})");
    }
    let command = remedy::join_group(&user_name(current_user()), &group_name(group));
    format!("{}, then log in again or restart the service", remedy::as_root(&command))
}

pub fn denied(what: impl Display, problem: impl Display) -> Error {
    Error::backend(format!("Permission denied for {what}: {problem}"))
}

fn has_account(user: u32) -> bool {
    uzers::get_user_by_uid(user).is_some()
}

pub fn current_user() -> u32 {
    geteuid().as_raw()
}

pub fn user_id(name: &str) -> Option<u32> {
    Some(uzers::get_user_by_name(name)?.uid())
}

pub fn group_id(name: &str) -> Option<u32> {
    Some(uzers::get_group_by_name(name)?.gid())
}

fn is_member(group: u32) -> bool {
    let mut groups = getgroups().unwrap_or_default().into_iter().chain([getegid()]);
    groups.any(|mine| mine.as_raw() == group)
}

fn user_name(id: u32) -> String {
    uzers::get_user_by_uid(id).map_or(id.to_string(), |user| user.name().display().to_string())
}

fn group_name(id: u32) -> String {
    uzers::get_group_by_gid(id).map_or(id.to_string(), |group| group.name().display().to_string())
}
