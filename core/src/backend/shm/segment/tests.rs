use std::sync::atomic::Ordering::SeqCst;

use tempfile::TempDir;

use super::*;
use crate::dsn::Dsn;
use crate::os::access::Access;
use crate::os::folder::{DirSpec, Trust};
use crate::os::shared::Word64;

const MB: usize = 1 << 20;
const OLD: Format = Format { content: *b"test    ", version: 1, upgrade: None };
const NEW: Format = Format { version: 2, upgrade: Some(Upgrade::by(copy)), ..OLD };

fn scratch() -> TempDir {
    TempDir::with_prefix_in("rsipc-test-", "/dev/shm").unwrap()
}

fn dir_in(scratch: &Path, options: &str) -> Rc<SegmentDir> {
    let access = Access { user: None, group: None };
    let spec = DirSpec { path: scratch.join("namespace"), access, trust: Trust::Chosen };
    let mut dsn = Dsn::parse(format!("shm://?{options}").as_bytes()).unwrap();
    Rc::new(SegmentDir::new(spec, &mut dsn).unwrap())
}

fn sparse(dir: &Rc<SegmentDir>, file: &str, priority: Priority) -> Option<Segment> {
    Segment::open_sparse(dir, file.as_ref(), &NEW, 64 * MB, 64 << 10, priority, |_| {}).unwrap()
}

fn word(segment: &Segment, offset: usize) -> View<Word64> {
    segment.view(offset).unwrap()
}

fn old_with(dir: &Rc<SegmentDir>, value: u64) -> Segment {
    let old = Segment::open(dir, "a".as_ref(), &OLD, MB, |_| {}).unwrap();
    word(&old, BODY).store(value, SeqCst);
    old
}

/// Version 2 keeps the value elsewhere, beyond the length that its draft starts with.
fn copy(old: &Segment) -> Result<Segment> {
    let draft = old.draft(&NEW, 4096, 4096, |_| {})?;
    draft.extend(2 * MB)?;
    let draft = draft.map_again()?;
    assert!(draft.commit(MB..MB + 8, Priority::NewData)? && draft.is_still_in_place());
    word(&draft, MB).store(word(old, BODY).load(SeqCst), SeqCst);
    Ok(draft)
}

fn upgraded_value(dir: &Rc<SegmentDir>, format: &Format) -> Result<Option<u64>> {
    let found = Segment::open_existing(dir, "a".as_ref(), format)?;
    Ok(found.map(|segment| word(&segment, MB).load(SeqCst)))
}

#[test]
fn each_priority_leaves_room_for_the_next_and_none_passes_max_size() {
    use Priority::*;
    let scratch = scratch();
    let dir = dir_in(scratch.path(), "max_size=8M");
    let segment = sparse(&dir, "a", NewData).unwrap();
    let mut end = 64 << 10;
    for priority in [NewData, Upkeep, DetachedHold, BoundHold] {
        let before = end;
        while segment.commit(end..end + (64 << 10), priority).unwrap() {
            end += 64 << 10;
        }
        assert!(end > before, "{priority:?} got nothing");
        assert!(sparse(&dir, "b", priority).is_none());
    }
    assert_eq!((end, segment.allocated_bytes().unwrap()), (8 * MB, 8 * MB as u64));
    assert!(sparse(&dir, "a", NewData).is_some(), "what exists still opens");

    segment.decommit(MB..8 * MB);
    assert_eq!(segment.allocated_bytes().unwrap(), MB as u64);
    assert!(sparse(&dir, "b", NewData).is_some());
}

#[test]
fn an_extension_is_sparse_and_never_undone() {
    let scratch = scratch();
    let dir = dir_in(scratch.path(), "");
    let [first, second] = [(); 2].map(|()| sparse(&dir, "a", Priority::NewData).unwrap());
    first.extend(256 * MB).unwrap();
    second.extend(128 * MB).unwrap();
    assert!(!first.is_unchanged() && !second.is_unchanged());
    let again = second.map_again().unwrap();
    assert_eq!((again.length(), again.me()), (256 * MB, second.me()));
    drop(second);
    assert!(again.is_unchanged() && first.is_alive(again.me()).unwrap());
    assert!(again.allocated_bytes().unwrap() < 8 * MB as u64);
}

#[test]
fn an_upgrade_that_is_cut_short_at_any_step_is_resumed() {
    fn fail<T>(_: &Segment) -> Result<T> {
        Err(Error::backend("cut short"))
    }
    for cut in [Upgrade { seal: fail, ..Upgrade::by(copy) }, Upgrade::by(fail)] {
        let scratch = scratch();
        let dir = dir_in(scratch.path(), "max_size=1M");
        let old = old_with(&dir, 42);
        assert!(upgraded_value(&dir, &Format { upgrade: Some(cut), ..NEW }).is_err());
        let refusal = Segment::open(&dir, "a".as_ref(), &OLD, MB, |_| {}).err().unwrap();
        assert!(refusal.message().contains("format version 2"));
        assert!(Segment::open_as_found(&dir, "a".as_ref(), &NEW).unwrap().unwrap().is_version_1());

        assert_eq!(upgraded_value(&dir, &NEW).unwrap(), Some(42));
        assert!(!old.is_unchanged() && old.allocated_bytes().unwrap() < MB as u64);
        assert!(!old.retire().unwrap(), "a destroy must look again");
        assert_eq!(dir.spec.open().unwrap().files().unwrap(), ["a"]);
    }
}

#[test]
fn an_upgrade_does_not_bring_back_what_was_destroyed_meanwhile() {
    let scratch = scratch();
    let dir = dir_in(scratch.path(), "");
    old_with(&dir, 42);
    let racing = Upgrade::by(|old| old.retire().and_then(|_| copy(old)));
    assert_eq!(upgraded_value(&dir, &Format { upgrade: Some(racing), ..NEW }).unwrap(), None);
}

#[test]
fn racing_upgrades_end_in_one_file_and_lose_no_write() {
    for _ in 0..20 {
        let scratch = scratch();
        let dir = dir_in(scratch.path(), "");
        old_with(&dir, 100);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    let dir = dir_in(scratch.path(), "timeout=60");
                    word(&sparse(&dir, "a", Priority::NewData).unwrap(), MB).fetch_add(1)
                });
            }
        });
        assert_eq!(upgraded_value(&dir, &NEW).unwrap(), Some(104));
    }
}

#[test]
fn a_process_that_is_stopped_while_it_removes_a_file_holds_up_no_other() {
    let scratch = scratch();
    let dir = dir_in(scratch.path(), "timeout=0.05");
    let [stopped, rival] = [(); 2].map(|()| sparse(&dir, "a", Priority::NewData).unwrap());
    let meanwhile = |_: &_| {
        assert!(sparse(&dir, "b", Priority::NewData).unwrap().retire()?);
        Ok(rival.retire().unwrap_err().kind())
    };
    let seen = dir.while_in_place(stopped.liveness_lock(), stopped.file_ref(), meanwhile).unwrap();
    assert_eq!(seen, Some(crate::ErrorKind::Timeout));
    assert!(stopped.is_unchanged());
}
