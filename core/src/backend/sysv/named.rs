//! One System V set for each name that is in use. docs/formats/sysv.md has the layout.
//!
//! A set is created *blank*, then *labelled* with its name, *closed* when it falls idle, and removed.
//! Each change is one system call that anyone can make, so nobody waits for a process that died or
//! stopped between two of them.
//!
//! Keys collide, so a name hashes to three, as in open addressing. Two processes can label two of them
//! at once. So whoever finds the name's set checks the other keys afterwards, as in Dekker's
//! algorithm: at least one of the two sees both sets, and closes an idle one.

use std::io;
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;

use super::label::{self, Label};
use super::{Protocol, anonymous_holder, failed, failed_to_attach, no_more_sets};
use crate::inventory::{Defect, LockReport, Unreadable};
use crate::name::Name;
use crate::os::access::{Access, ROOT, current_user};
use crate::os::remedy::Object;
use crate::os::semaphore_set::{MAX_VALUE, SemOp, SemaphoreSet, SetStatus, unless_gone};
use crate::runtime::wait;
use crate::{Error, Result};

/// `MAX_VALUE` less the permits that are taken, which lets each caller apply its own limit.
const FREE: u16 = 0;
/// Set once, before the set is removed, so that nobody acquires in between.
const CLOSED: u16 = 1;
const LABEL: u16 = 2;
const SIZE: usize = LABEL as usize + label::LENGTH;
/// Until it is handed to its owner, so that others can see that it is blank.
const BLANK_MODE: u16 = 0o644;

pub struct NamedProtocol {
    pub namespace: String,
    pub access: Access,
    pub timeout: Duration,
}

struct LabelledSet {
    set: SemaphoreSet,
    status: SetStatus,
    label: Label,
    taken: u32,
}

/// What a key leads to.
enum Lookup {
    Nothing,
    Blank(SemaphoreSet),
    Open(LabelledSet),
    /// Another program's set, or a closed one that this process may not remove.
    Unusable,
}

fn label_in(values: &[u16]) -> Label {
    Label(std::array::from_fn(|index| values[LABEL as usize + index] as u8))
}

fn examine(set: SemaphoreSet) -> io::Result<Lookup> {
    let (Some(status), Some(values)) = (unless_gone(set.status())?, unless_gone(set.values())?)
    else {
        return Ok(Lookup::Nothing);
    };
    if values.len() != SIZE {
        return Ok(Lookup::Unusable);
    }
    let label = label_in(&values);
    if values.iter().all(|value| *value == 0) {
        return Ok(Lookup::Blank(set));
    }
    if label.version() == label::VERSION && values[CLOSED as usize] != 0 {
        return Ok(if unless_gone(set.remove()).is_ok() {
            Lookup::Nothing
        } else {
            Lookup::Unusable
        });
    }
    let taken = (MAX_VALUE as u32).saturating_sub(values[FREE as usize].into());
    Ok(Lookup::Open(LabelledSet { set, status, label, taken }))
}

/// Does nothing unless the set is idle, and this process may remove it. True when it did.
fn close(set: SemaphoreSet) -> io::Result<bool> {
    let Some(status) = unless_gone(set.status())? else { return Ok(false) };
    let closing =
        [SemOp::add(FREE, -MAX_VALUE), SemOp::add(FREE, MAX_VALUE), SemOp::add(CLOSED, 1)];
    let has_closed = [ROOT, status.owner, status.creator].contains(&current_user())
        && unless_gone(set.try_apply(&closing))? == Some(true);
    if has_closed {
        unless_gone(set.remove())?;
    }
    Ok(has_closed)
}

impl NamedProtocol {
    fn look_at(&self, key: i32) -> Result<Lookup> {
        match SemaphoreSet::find(key, SIZE) {
            Ok(set) => examine(set)
                .map_err(|cause| failed_to_attach(cause, set, &self.namespace, self.access)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Lookup::Nothing),
            // Another program's, and too small to be ours.
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(Lookup::Unusable),
            Err(error) => Err(failed(error)),
        }
    }

    fn set_at(&self, key: i32, label: &Label) -> Result<Option<LabelledSet>> {
        let Lookup::Open(open) = self.look_at(key)? else { return Ok(None) };
        if !open.label.has_name_of(label) {
            return Ok(None);
        }
        if open.label.version() != label::VERSION {
            return Err(self.unknown_version(&open.label));
        }
        let object = Object::Set { namespace: &self.namespace, id: open.set.id() };
        self.access.check_existing(object, open.status.owner, open.status.shared_with)?;
        Ok(Some(open))
    }

    fn unknown_version(&self, label: &Label) -> Error {
        Error::backend(format!(
            "A semaphore of {} has format version {}, and this rsipc knows only version {}: \
             upgrade rsipc, or use another namespace",
            self.namespace,
            label.version(),
            label::VERSION,
        ))
        .with_defect(Defect::of_version(label.version(), label::VERSION))
    }

    /// The name's set, if it has just one.
    fn find(&self, label: &Label) -> Result<Option<LabelledSet>> {
        for key in label.keys() {
            let Some(open) = self.set_at(key, label)? else { continue };
            for other in label.keys().into_iter().filter(|other| *other != key) {
                if let Some(twin) = self.set_at(other, label)?
                    && !close(twin.set).map_err(failed)?
                {
                    close(open.set).map_err(failed)?;
                    return Ok(None);
                }
            }
            return Ok(Some(open));
        }
        Ok(None)
    }

    /// Labels a set at the first key that allows it, unless it meets one with this name.
    fn add(&self, label: &Label) -> Result<()> {
        for key in label.keys() {
            if self.set_at(key, label)?.is_some() {
                return Ok(());
            }
        }
        for key in label.keys() {
            let set = match self.look_at(key)? {
                Lookup::Blank(set) => set,
                Lookup::Nothing => match SemaphoreSet::create(key, SIZE, BLANK_MODE) {
                    Ok(set) => set,
                    Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(()),
                    Err(error) if error.kind() == io::ErrorKind::StorageFull => {
                        return self.sweep();
                    }
                    Err(error) => return Err(failed(error)),
                },
                Lookup::Open(open) if open.label == *label => return Ok(()),
                Lookup::Open(_) | Lookup::Unusable => continue,
            };
            if set.hand_to(self.access.owner(), self.access.group).is_ok() {
                let writing = (LABEL..).zip(label.0).map(|(at, byte)| SemOp::add(at, byte.into()));
                let opening = [SemOp::is_zero(LABEL), SemOp::add(FREE, MAX_VALUE)];
                let steps = Vec::from_iter(opening.into_iter().chain(writing));
                return unless_gone(set.try_apply(&steps)).map(drop).map_err(failed);
            }
        }
        Ok(())
    }

    /// Removes the sets that killed processes left behind.
    fn sweep(&self) -> Result<()> {
        let closed = self.sets()?.iter().filter(|open| close(open.set).unwrap_or(false)).count();
        if closed > 0 { Ok(()) } else { Err(no_more_sets()) }
    }

    fn sets(&self) -> Result<Vec<LabelledSet>> {
        self.sets_whose_version(|version| version == label::VERSION)
    }

    fn sets_whose_version(&self, is_wanted: impl Fn(u8) -> bool) -> Result<Vec<LabelledSet>> {
        let ours = |set: SemaphoreSet| {
            let label = label_in(&set.values().ok().filter(|values| values.len() == SIZE)?);
            match label.is_in(&self.namespace).then(|| examine(set))? {
                Ok(Lookup::Open(open)) if is_wanted(label.version()) => Some(open),
                _ => None,
            }
        };
        Ok(SemaphoreSet::all().map_err(failed)?.into_iter().filter_map(ours).collect())
    }
}

impl Protocol for NamedProtocol {
    fn attach(&self, name: &Name, _: i16) -> Result<SemaphoreSet> {
        self.access.check_caller(&self.namespace)?;
        let label = Label::new(&self.namespace, name);
        let attempt = || match self.find(&label)? {
            None => self.add(&label).and_then(|()| self.find(&label)),
            found => Ok(found),
        };
        let open = wait::poll_until(self.timeout, attempt)?.ok_or_else(|| {
            let keys = label.keys().map(|key| format!("{key:#010x}")).join(", ");
            Error::backend(format!(
                "Other sets have the SysV keys of {name}: see {keys} in ipcs -s"
            ))
        })?;
        Ok(open.set)
    }

    fn hash(&self, name: &Name) -> u64 {
        xxh3_64(name.as_bytes())
    }

    fn acquire_ops(&self, count: i16, limit: i16) -> Vec<SemOp> {
        let needed = MAX_VALUE - limit + count;
        // Subtracting `needed` and adding it back tests this caller's limit, and changes nothing.
        vec![
            SemOp::is_zero(CLOSED).at_once(),
            SemOp::add(FREE, -needed),
            SemOp::add(FREE, needed),
            SemOp::add(FREE, -count).undone_at_exit(),
        ]
    }

    fn is_closed(&self, set: SemaphoreSet) -> Result<bool> {
        Ok(unless_gone(set.try_apply(&[SemOp::is_zero(CLOSED)])).map_err(failed)? != Some(true))
    }

    fn detach(&self, set: SemaphoreSet, count: i16) -> Result<bool> {
        let giving = [SemOp::add(FREE, count).undone_at_exit()];
        let stood = count == 0 || unless_gone(set.try_apply(&giving)).map_err(failed)?.is_some();
        close(set).map_err(failed)?;
        Ok(stood)
    }

    fn available(&self, name: &Name, limit: u32) -> Result<u32> {
        let label = Label::new(&self.namespace, name);
        label.keys().into_iter().try_fold(limit, |left, key| {
            Ok(left.saturating_sub(self.set_at(key, &label)?.map_or(0, |open| open.taken)))
        })
    }

    fn report(&self) -> Result<Vec<LockReport>> {
        let report = |open: LabelledSet| {
            let (name, holders) = (open.label.shown_name(), anonymous_holder(open.taken));
            LockReport::of_anonymous_waiters(name, holders, open.set.waiters(FREE).unwrap_or(0))
        };
        Ok(self.sets()?.into_iter().filter(|open| open.taken > 0).map(report).collect())
    }

    fn unreadable(&self) -> Result<Vec<Unreadable>> {
        let report = |LabelledSet { set, label, .. }| {
            let location = format!("semid {}", set.id());
            Unreadable::new(
                "semaphore",
                &label.shown_name(),
                location,
                self.unknown_version(&label),
            )
        };
        self.sets_whose_version(|version| version != label::VERSION)?
            .into_iter()
            .map(report)
            .collect()
    }

    fn remove_damaged(&self, name: &Name) -> Result<bool> {
        let label = Label::new(&self.namespace, name);
        let damaged = self.sets_whose_version(|version| version == 0)?;
        let Some(open) = damaged.iter().find(|open| open.label.has_name_of(&label)) else {
            return Ok(false);
        };
        Ok(unless_gone(open.set.remove()).map_err(failed)?.is_some())
    }
}
