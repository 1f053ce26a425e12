//! A command's words, kept as they go on the wire. The `redis` crate's `Cmd` keeps them apart and
//! packs them for each send, which costs more than all else that the client does for a call.

use std::io::{self, Write};

use redis::RedisWrite;

/// Enough for the scripts of a lock with a short name.
const USUAL_SIZE: usize = 640;

#[derive(Clone)]
pub struct Command {
    /// A RESP bulk string for each word.
    packed: Vec<u8>,
    count: usize,
}

impl Command {
    #[inline]
    pub fn new() -> Self {
        Self { packed: Vec::with_capacity(USUAL_SIZE), count: 0 }
    }

    pub fn size(&self) -> usize {
        self.packed.len()
    }

    pub fn write_to(&self, output: &mut Vec<u8>) {
        write_header(output, b'*', self.count);
        output.extend_from_slice(&self.packed);
    }

    pub fn words(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.packed[..];
        std::iter::from_fn(move || {
            let (header, body) = rest.split_at(rest.iter().position(|&byte| byte == b'\r')?);
            let length =
                header[1..].iter().fold(0, |sum, digit| sum * 10 + usize::from(digit - b'0'));
            rest = &body[length + 4..];
            Some(&body[2..][..length])
        })
    }
}

impl RedisWrite for Command {
    fn write_arg(&mut self, word: &[u8]) {
        // At once, or the end of a large word would double the buffer.
        self.packed.reserve(word.len() + 32);
        write_header(&mut self.packed, b'$', word.len());
        self.packed.extend_from_slice(word);
        self.packed.extend_from_slice(b"\r\n");
        self.count += 1;
    }

    fn writer_for_next_arg(&mut self) -> impl Write + '_ {
        WordWriter { command: self, word: Vec::new() }
    }
}

#[inline(always)]
fn write_header(output: &mut Vec<u8>, kind: u8, length: usize) {
    let digit = |place: usize| b'0' + (length / place % 10) as u8;
    match length {
        0..10 => output.extend_from_slice(&[kind, digit(1), b'\r', b'\n']),
        10..100 => output.extend_from_slice(&[kind, digit(10), digit(1), b'\r', b'\n']),
        _ => {
            output.push(kind);
            output.extend_from_slice(itoa::Buffer::new().format(length).as_bytes());
            output.extend_from_slice(b"\r\n");
        }
    }
}

/// Adds its word when it is dropped.
struct WordWriter<'a> {
    command: &'a mut Command,
    word: Vec<u8>,
}

impl Write for WordWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.word.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for WordWriter<'_> {
    fn drop(&mut self) {
        self.command.write_arg(&self.word);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_packed_as_the_crate_packs_them_and_come_back() {
        let words = [0, 1, 9, 10, 99, 100, 12_345]
            .map(|length| b"\r\n$1".repeat(length)[..length].to_vec());
        let (mut ours, mut theirs, mut sent) = (Command::new(), redis::Cmd::new(), Vec::new());
        for word in &words {
            ours.write_arg(word);
            ours.writer_for_next_arg().write_all(word).unwrap();
            theirs.arg(word).arg(word);
        }
        ours.write_to(&mut sent);
        assert_eq!(sent, theirs.get_packed_command());
        assert!(ours.words().eq(words.iter().flat_map(|word| [&word[..]; 2])));
    }
}
