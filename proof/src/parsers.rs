//! Bytes that may be anything must give an answer or an error: never a panic, and never an endless
//! loop. cargo-fuzz drives the public functions here, and [`check`] does with seeded random inputs.

use std::os::unix::fs::FileExt;
use std::panic::catch_unwind;

use fastrand::Rng;
use rsipc_core::Result;
use rsipc_core::gearman_parsers::read_replies;
use rsipc_core::value::{self, ArrayKey, Item, Number, ValueReader, ValueWriter};

use crate::history::Reply;
use crate::namespace::Namespace;
use crate::steps::probe::{Stepping, begin_operation};
use crate::subjects::atomic::Counter;
use crate::subjects::limiter::Limits;
use crate::subjects::locks::{Locks, Semaphores};
use crate::subjects::queue::Jobs;
use crate::subjects::table::Keys;
use crate::subjects::{Subject, pattern};
use crate::{Effort, Verdict, simulation};

/// Inputs of [`segment`] that once broke a promise.
const REGRESSIONS: &[&[u8]] = &[
    // A push looked for ever at a record that the index has and the queue's state has not.
    &[
        205, 90, 154, 20, 2, 17, 196, 87, 222, 49, 185, 81, 44, 99, 180, 147, 170, 44, 248, 27,
        203, 94, 104, 159, 8,
    ],
];

pub fn check(effort: &Effort) -> Verdict {
    for input in REGRESSIONS {
        catch_unwind(|| segment(input)).map_err(|_| format!("The segment input {input:?}"))?;
    }
    let mut chance = Rng::with_seed(effort.seed);
    let mut run = |name: &str, target: fn(&[u8]), input: fn(&mut Rng) -> Vec<u8>, count: u32| {
        let count = if effort.includes(name) { count } else { 0 };
        for input in (0..count).map(|_| input(&mut chance)) {
            catch_unwind(|| target(&input)).map_err(|_| format!("The {name} input {input:?}"))?;
        }
        Ok::<_, String>(count)
    };
    let values = run("value", value, damaged_value, effort.pick(100_000, 5_000_000))?;
    let damage = |chance: &mut Rng| pattern(chance.u32(..), chance.usize(6..40));
    let segments = run("segment", segment, damage, effort.pick(1_000, 50_000))?;
    let frames = run("amqp", amqp, damaged_delivery, effort.pick(20_000, 2_000_000))?;
    let replies = run("gearman", gearman, damaged_replies, effort.pick(50_000, 2_000_000))?;
    Ok(format!(
        "{values} values, {segments} damaged segments, {frames} AMQP deliveries, {replies} Gearman replies"
    ))
}

/// The input as all that a server sent, and again as a job's handle, function, unique id and data.
pub fn gearman(input: &[u8]) {
    read_replies(input);
    read_replies(&gearman_packet(31, input));
}

fn gearman_packet(kind: u32, body: &[u8]) -> Vec<u8> {
    [b"\0RES", &kind.to_be_bytes(), &(body.len() as u32).to_be_bytes(), body].concat()
}

fn damaged_replies(chance: &mut Rng) -> Vec<u8> {
    let replies = [
        gearman_packet(31, b"H:1\0jobs\0rs1:00beef:-1,2,1,3:0.5,60: a%20b\0payload"),
        gearman_packet(31, b"H:2\0jobs\0rs1:00\x001,0,0,:1e9:id\n1700000000 2\nnopayload"),
        gearman_packet(42, b"unique\x001\x001\x000\x000\x002"),
        gearman_packet(19, b"CODE\0text"),
        b"rsipc:taken:2:H:1\t0\t0\t1\nrs1:00:tag:1700000000\n.\n".to_vec(),
    ];
    let mut bytes = [(); 2].map(|()| &*replies[chance.usize(..replies.len())]).concat();
    assert!(read_replies(&bytes) >= 2, "they are valid before the damage");
    for _ in 0..chance.u8(1..4) {
        let place = chance.usize(..bytes.len());
        match chance.u8(..3) {
            0 => bytes.truncate(place + 1),
            1 => bytes[place] = b"\0\n\t:,-%e9."[chance.usize(..10)],
            _ => bytes[place] = chance.u8(..),
        }
    }
    bytes
}

/// What is valid must also survive being copied, and being added to.
pub fn value(input: &[u8]) {
    let is_valid = value::validate(input).is_ok();
    value::serialized_depth(input);
    if is_valid {
        let copy = rewrite(input).expect("a valid value can be read");
        value::validate(&copy).expect("its copy is valid");
        let is_same = |other| value::identical(input, other).expect("both are valid");
        assert!(is_same(&copy) || !is_same(input), "the copy differs");
    } else {
        let _ = value::identical(input, input);
    }
    for field in [None, Some(&b"a"[..]), Some(b"1")] {
        for by in [Number::Int(i64::MAX), Number::Int(-1), Number::Float(0.5)] {
            let mut sum = Vec::new();
            if value::add(Some(input), field, by, &mut sum).is_ok() && is_valid {
                value::validate(&sum).expect("the sum is valid");
            }
        }
    }
}

fn rewrite(input: &[u8]) -> Result<Vec<u8>> {
    let mut copy = Vec::new();
    let (mut reader, mut writer) = (ValueReader::new(input)?, ValueWriter::new(&mut copy));
    while reader.finish().is_err() {
        writer.item(reader.item()?);
    }
    Ok(copy)
}

fn damaged_value(chance: &mut Rng) -> Vec<u8> {
    let mut bytes = Vec::new();
    write_random_item(&mut ValueWriter::new(&mut bytes), chance, 3);
    damaged(bytes, chance)
}

fn damaged(mut bytes: Vec<u8>, chance: &mut Rng) -> Vec<u8> {
    for _ in 0..chance.u8(..3) {
        let place = chance.usize(..bytes.len());
        match chance.u8(..4) {
            0 => bytes.truncate(place + 1),
            1 => bytes[place] = chance.u8(..10),
            2 => _ = bytes.splice(place..place, vec![0xff; chance.usize(..12)]),
            _ => bytes[place] = chance.u8(..),
        }
    }
    bytes
}

fn write_random_item(writer: &mut ValueWriter, chance: &mut Rng, depth: u8) {
    let count = chance.u32(..4);
    let item = match chance.u8(..if depth == 0 { 4 } else { 10 }) {
        0 => Item::Null,
        1 => Item::Int(chance.i64(..) >> chance.u8(..64)),
        2 => Item::Float(chance.f64()),
        3 => Item::String(&[b'x'; 200][..chance.usize(..200)]),
        4 => Item::Serialized(br#"a:2:{s:1:"a";i:5;i:1;O:8:"stdClass":1:{s:1:"b";R:2;}}"#),
        5 | 6 => Item::List(count),
        _ => Item::Map(count),
    };
    writer.item(item);
    for index in 0..if let Item::List(_) | Item::Map(_) = item { count } else { 0 } {
        if let Item::Map(_) = item {
            writer.key(if index == 0 {
                ArrayKey::String(b"a")
            } else {
                ArrayKey::Int(index.into())
            });
        }
        write_random_item(writer, chance, depth - 1);
    }
}

/// What RabbitMQ may send. It must not matter where the network cuts it.
pub fn amqp(input: &[u8]) {
    let pieces = Vec::from_iter(input.chunks(input.len() % 13 + 1));
    assert_eq!(rsipc_core::decode_amqp(&[input]), rsipc_core::decode_amqp(&pieces));
}

fn damaged_delivery(chance: &mut Rng) -> Vec<u8> {
    let frame = |kind: u8, payload: &[u8]| {
        [&[kind, 0, 1][..], &(payload.len() as u32).to_be_bytes(), payload, &[0xce]].concat()
    };
    let headers = b"\x0ersipc-attemptsI\0\0\0\x02\x0drsipc-backoffA\0\0\0\x02b\x07\x01xF\0\0\0\0";
    let size = b"\0\x3c\0\0\0\0\0\0\0\0\0\x04";
    let properties = [&b"\xb0\x80\x01t\0\0\0"[..], &[headers.len() as u8], headers, b"\x02\x02id"];
    let frames = [
        frame(1, b"\0\x3c\0\x3c\x01c\0\0\0\0\0\0\0\x01\0\0\x01q"),
        frame(2, &[&size[..], &properties.concat()].concat()),
        frame(3, b"body"),
    ];
    assert_eq!(rsipc_core::decode_amqp(&[&frames.concat()]), 1, "the sample is sound");
    damaged(frames.concat().repeat(2), chance)
}

/// The first byte picks a primitive, and the second its operations. Each four that follow damage
/// one word of its segment.
pub fn segment(input: &[u8]) {
    let [kind, seed, damage @ ..] = input else { return };
    rsipc_core::probe::install(Some(&Stepping));
    simulation::restart(0);
    let run = [
        use_damaged::<Locks>,
        use_damaged::<Semaphores>,
        use_damaged::<Counter>,
        use_damaged::<Keys>,
        use_damaged::<Keys>,
        use_damaged::<Jobs>,
        use_damaged::<Jobs>,
        use_damaged::<Limits>,
    ];
    run[usize::from(*kind) % run.len()](&mut Rng::with_seed((*seed).into()), damage.as_chunks().0);
}

fn use_damaged<S: Subject>(chance: &mut Rng, damage: &[[u8; 4]]) {
    let namespace = Namespace::new();
    let mut work = |subject: &mut S, then: Vec<S::Op>| {
        for op in (0..10).map(|_| S::random_op(chance)).chain(then) {
            begin_operation();
            assert_ne!(subject.reply_to(&op), Reply::Panic, "{}: {op:?}", S::NAME);
        }
    };
    let mut users = [0, 1, 2].map(|process| S::new(namespace.open(process)));
    users[..2].iter_mut().for_each(|user| work(user, Vec::new()));
    for segment in namespace.segments() {
        let mut bytes = vec![0; segment.metadata().expect("its length").len() as usize];
        segment.read_exact_at(&mut bytes, 0).expect("its content");
        let words =
            Vec::from_iter(bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)));
        // Most of a segment is never read. What is, lies beside something that was written.
        let is_in_use = |&at: &usize| words[at.saturating_sub(1)..=at] != [0, 0];
        let in_use = Vec::from_iter((0..words.len()).filter(is_in_use));
        for &[low, high, manner, amount] in damage {
            let place = in_use[usize::from(u16::from_le_bytes([low, high])) % in_use.len()];
            let word = match manner % 6 {
                0 => u32::from(amount % 8),
                1 => u32::MAX - u32::from(amount % 4),
                2 => words[place] ^ 1 << (amount % 32),
                3 => words[place].wrapping_add(1),
                4 => words[in_use[usize::from(amount) % in_use.len()]],
                _ => u32::from(amount) << 24,
            };
            segment.write_all_at(&word.to_le_bytes(), place as u64 * 4).expect("a word of it");
        }
    }
    users[1..].iter_mut().for_each(|user| work(user, S::review()));
}
