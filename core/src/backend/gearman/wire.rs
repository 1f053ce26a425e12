//! Gearman's packets, and the lines of gearmand's text protocol, which may share a connection.

use crate::value;

const HEADER: usize = 12;
/// The largest value, with room for a job's record and error.
pub const LONGEST_PACKET: usize = value::MAX_SIZE + (256 << 10);
const LONGEST_LINE: usize = 16 << 10;
/// gearmand's own limit, less its NUL.
const LONGEST_HANDLE: usize = 63;
/// Of the handle, the function and the unique id that come before a job's data.
const LONGEST_HEAD: usize = 1024;
const JOB_ASSIGN_UNIQ: u32 = 31;

#[derive(Clone, Copy)]
pub enum Request {
    CanDo = 1,
    CantDo = 2,
    ResetAbilities = 3,
    PreSleep = 4,
    WorkStatus = 12,
    WorkComplete = 13,
    WorkFail = 14,
    GetStatus = 15,
    Echo = 16,
    SubmitNormal = 18,
    WorkWarning = 29,
    GrabJob = 30,
    SubmitHigh = 32,
    SubmitLow = 34,
    SubmitAt = 36,
    GetUniqueStatus = 41,
}

#[derive(Debug, PartialEq)]
pub enum Reply {
    /// Wakes a sleeping worker.
    Noop,
    Created {
        handle: Vec<u8>,
    },
    NoJob,
    Assigned(Assignment),
    /// A job whose data, of this many bytes, is too long to hold and is still to be read.
    Oversized(Assignment, usize),
    Echo,
    Status {
        is_known: bool,
    },
    /// `clients` wait for its result.
    UniqueStatus {
        is_running: bool,
        clients: u64,
    },
    Error {
        code: Vec<u8>,
        text: Vec<u8>,
    },
    Line(Vec<u8>),
}

#[derive(Debug, PartialEq)]
pub struct Assignment {
    pub handle: Vec<u8>,
    pub unique: Vec<u8>,
    pub data: Vec<u8>,
}

/// Only the last argument may hold a NUL.
pub fn write(out: &mut Vec<u8>, request: Request, arguments: &[&[u8]]) {
    write_start(out, request, arguments, 0);
}

/// Of a packet whose last argument goes on for `more` bytes.
pub fn write_start(out: &mut Vec<u8>, request: Request, arguments: &[&[u8]], more: usize) {
    let length = arguments.iter().map(|it| it.len() + 1).sum::<usize>().saturating_sub(1);
    out.reserve(HEADER + length);
    out.extend(b"\0REQ");
    out.extend((request as u32).to_be_bytes());
    out.extend(((length + more) as u32).to_be_bytes());
    for (position, argument) in arguments.iter().enumerate() {
        out.extend((position > 0).then_some(0));
        out.extend(*argument);
    }
}

/// The first reply and its length, or `None` until all of it has come. An error follows "it sent".
pub fn parse(bytes: &[u8]) -> Result<Option<(Reply, usize)>, String> {
    if bytes.first().is_some_and(|&byte| byte != 0) {
        return parse_line(bytes);
    }
    let Some((header, rest)) = bytes.split_first_chunk::<HEADER>() else { return Ok(None) };
    let [magic, kind, length] = [0, 1, 2].map(|word| header.as_chunks().0[word]);
    let (kind, length) = (u32::from_be_bytes(kind), u32::from_be_bytes(length) as usize);
    if &magic != b"\0RES" {
        return Err("something that is no Gearman packet".to_owned());
    }
    if length > LONGEST_PACKET {
        return parse_oversized(kind, length, &rest[..rest.len().min(LONGEST_HEAD)]);
    }
    let Some(body) = rest.get(..length) else { return Ok(None) };
    let reply = parse_body(kind, body).ok_or_else(|| format!("a damaged packet of type {kind}"))?;
    Ok(Some((reply, HEADER + length)))
}

/// Only a job may be that long, and only its head is read.
fn parse_oversized(
    kind: u32,
    length: usize,
    start: &[u8],
) -> Result<Option<(Reply, usize)>, String> {
    if kind == JOB_ASSIGN_UNIQ {
        let head = split(start, 0).map(|[_, _, _, data]| start.len() - data.len());
        match head.map(|head| (head, parse_body(kind, &start[..head]))) {
            Some((head, Some(Reply::Assigned(job)))) => {
                return Ok(Some((Reply::Oversized(job, length - head), HEADER + head)));
            }
            None if start.len() < LONGEST_HEAD => return Ok(None),
            _ => {}
        }
    }
    Err(format!("a packet of {length} bytes, and the limit is {LONGEST_PACKET}"))
}

fn parse_line(bytes: &[u8]) -> Result<Option<(Reply, usize)>, String> {
    match bytes.iter().take(LONGEST_LINE).position(|&byte| byte == b'\n') {
        Some(end) => {
            let line = bytes[..end].strip_suffix(b"\r").unwrap_or(&bytes[..end]);
            Ok(Some((Reply::Line(line.to_vec()), end + 1)))
        }
        None if bytes.len() < LONGEST_LINE => Ok(None),
        None => Err(format!("a line of more than {LONGEST_LINE} bytes")),
    }
}

fn parse_body(kind: u32, body: &[u8]) -> Option<Reply> {
    let handle = |it: &[u8]| (1..=LONGEST_HANDLE).contains(&it.len()).then(|| it.to_vec());
    Some(match kind {
        6 => Reply::Noop,
        8 => Reply::Created { handle: handle(body)? },
        10 => Reply::NoJob,
        17 => Reply::Echo,
        19 => {
            let [code, text] = split(body, 0)?.map(|it| it[..it.len().min(200)].to_vec());
            Reply::Error { code, text }
        }
        20 => {
            let [_, is_known, _] = split(body, 0)?;
            Reply::Status { is_known: is_known != b"0" }
        }
        JOB_ASSIGN_UNIQ => {
            let [name, _function, unique, data] = split(body, 0)?;
            let (unique, data) = (unique.to_vec(), data.to_vec());
            Reply::Assigned(Assignment { handle: handle(name)?, unique, data })
        }
        42 => {
            let [_, _, is_running, _, _, clients] = split(body, 0)?;
            Reply::UniqueStatus { is_running: is_running != b"0", clients: number(clients)? }
        }
        _ => return None,
    })
}

/// The last field has all that is left.
pub fn split<const N: usize>(bytes: &[u8], separator: u8) -> Option<[&[u8]; N]> {
    let (mut parts, mut fields) = (bytes.splitn(N, |&byte| byte == separator), [&[][..]; N]);
    for field in &mut fields {
        *field = parts.next()?;
    }
    Some(fields)
}

pub fn number<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    str::from_utf8(digits).ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packet_is_read_only_once_it_is_whole() {
        let packet = b"\0RES\0\0\0\x1f\0\0\0\x0bH:1\0f\0u\0a\0bOK\r\n";
        assert!((0..23).all(|length| parse(&packet[..length]) == Ok(None)));
        let job = Assignment { handle: b"H:1".into(), unique: b"u".into(), data: b"a\0b".into() };
        assert_eq!(parse(packet), Ok(Some((Reply::Assigned(job), 23))));
        assert_eq!(parse(&packet[23..]), Ok(Some((Reply::Line(b"OK".into()), 4))));
    }
}
