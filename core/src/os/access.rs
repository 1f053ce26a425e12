//! Who may use a namespace: the DSN options `user` and `group`.

use rustix::process::{getegid, geteuid, getgroups};

use crate::dsn::{Dsn, malformed};
use crate::{Error, Result};

pub const ROOT: u32 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub user: Option<u32>,
    pub group: Option<u32>,
}

impl Access {
    pub fn take_from(dsn: &mut Dsn) -> Result<Self> {
        let user = take_id(dsn, "user", |name| Some(uzers::get_user_by_name(name)?.uid()))?;
        let group = take_id(dsn, "group", |name| Some(uzers::get_group_by_name(name)?.gid()))?;
        Ok(Self { user, group })
    }

    /// Who is to own what this process creates.
    pub fn owner(&self) -> u32 {
        match current_user() {
            ROOT => self.user.unwrap_or(ROOT),
            me => me,
        }
    }

    /// Refuses a process that the options themselves leave out.
    pub fn check_caller(&self, what: &str) -> Result<()> {
        let me = current_user();
        let problem = match (self.user, self.group) {
            _ if me == ROOT || self.user == Some(me) => return Ok(()),
            (_, Some(group)) if !is_member(group) => {
                format!("is not in the group {}: add it to that group", group_name(group))
            }
            (Some(user), None) => {
                let user = user_name(user);
                format!("cannot act for {user}: run as {user} or root, or use the option group")
            }
            _ => return Ok(()),
        };
        Err(Error::backend(format!("Permission denied for {what}: {} {problem}", user_name(me))))
    }

    /// Refuses something that exists and is somebody else's. Going on with a namespace of one's
    /// own instead would give a lock two holders.
    pub fn check_existing(&self, what: &str, owner: u32, shared_with: Option<u32>) -> Result<()> {
        let expected = self.user.unwrap_or_else(current_user);
        let problem = match self.group {
            Some(group) if shared_with == Some(group) => return Ok(()),
            None if owner == expected => return Ok(()),
            Some(group) => format!(
                "it belongs to {} and is not shared with the group {}. Give that group read and \
                 write access to it, or remove it while nobody uses it",
                user_name(owner),
                group_name(group),
            ),
            None => format!(
                "it belongs to {owner}, not {}. As root, add user={owner} to the DSN; to share it \
                 between users, give them all group={}; or choose another namespace",
                user_name(expected),
                shared_with.map_or_else(|| "GROUP".to_owned(), group_name),
                owner = user_name(owner),
            ),
        };
        Err(Error::backend(format!("Permission denied for {what}: {problem}")))
    }
}

pub fn current_user() -> u32 {
    geteuid().as_raw()
}

fn take_id(
    dsn: &mut Dsn,
    option: &'static str,
    look_up: fn(&str) -> Option<u32>,
) -> Result<Option<u32>> {
    let Some(text) = dsn.take(option) else { return Ok(None) };
    // The kernel reads the highest number as "no id".
    let id = text.parse().ok().filter(|&id| id != u32::MAX).or_else(|| look_up(&text));
    id.map(Some).ok_or_else(|| malformed(format!("there is no {option} {text:?}")))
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
