//! The futexes on which idle workers count their peers: see [`crate::backend::idle`].
//!
//! Nothing is ever stored in them. A hash of the queues' names picks one.

use std::cell::RefCell;
use std::rc::Rc;

use xxhash_rust::xxh3::xxh3_64;

use super::segment::{BODY, Format, Segment, SegmentDir};
use super::survey::Survey;
use crate::Result;
use crate::name::Name;
use crate::os::clock::Moment;
use crate::os::mapping::View;
use crate::os::shared::Word32;

const FILE: &str = "queues.peers";
const FORMAT: Format = Format { content: *b"peers   ", version: 1, upgrade: None };
const WORDS: usize = 1008;

#[derive(Default)]
pub struct PeerWords(RefCell<Option<Segment>>);

impl PeerWords {
    /// The same for the same queues in any order. Creates the file.
    pub fn of(&self, dir: &Rc<SegmentDir>, queues: &[&Name]) -> Result<View<Word32>> {
        let offset_of = |index| BODY + index * size_of::<Word32>();
        let segment = match self.0.take().filter(|open| open.is_current(Moment::roughly())) {
            Some(open) => open,
            None => Segment::open(dir, FILE.as_ref(), &FORMAT, offset_of(WORDS), |_| {})?
                .without_liveness(),
        };
        let hash = queues.iter().map(|name| xxh3_64(name.as_bytes())).fold(0, u64::wrapping_add);
        let word = segment.view(offset_of((hash % WORDS as u64) as usize));
        self.0.replace(Some(segment));
        word
    }
}

pub fn report(survey: &mut Survey) -> Result<()> {
    let dir = &survey.shm.dir;
    survey.shared_file(FILE, || Segment::open_existing(dir, FILE.as_ref(), &FORMAT).map(drop))
}
