//! Makes records of an object's members, for `--members`.

use super::reader::{Halt, Reader};
use crate::error::Fault;
use crate::tape::grammar::{self, Container, Next};
use crate::tape::{Entry, PathId, Paths, ROOT, Record, Tag, escape, skip_space};

pub(super) struct Members<'a> {
    key_name: &'a str,
    /// The [`Paths::epoch`] for which the paths below hold.
    epoch: u64,
    key_path: PathId,
    /// For each path, the same below `value`, or [`ROOT`] until that is needed.
    below_value: Vec<PathId>,
}

impl<'a> Members<'a> {
    pub fn new(key_name: &'a str) -> Self {
        Self { key_name, epoch: 0, key_path: ROOT, below_value: Vec::new() }
    }

    /// Appends the member at `at` to the tape, and those after it that start before `stop`. Gives the end of the last.
    /// None may go past the end of `text`. Unless `batches` is set, they all stay on the tape.
    pub fn read(
        &mut self,
        reader: &mut Reader<'_>,
        text: &[u8],
        mut at: usize,
        stop: usize,
        batches: bool,
    ) -> Result<usize, Halt> {
        loop {
            if batches {
                reader.flush_if_due(at)?;
            }
            let end = self.member(reader, text, at)?;
            match Container::Object.next(text, end) {
                Ok(Next::Item(next)) if skip_space(text, next) < stop => at = next,
                _ => return Ok(end),
            }
        }
    }

    #[inline]
    fn member(&mut self, reader: &mut Reader<'_>, text: &[u8], at: usize) -> Result<usize, Fault> {
        if self.epoch != reader.tape.paths.epoch() {
            (self.epoch, self.key_path) = (reader.tape.paths.epoch(), reader.tape.paths.member(ROOT, self.key_name));
            self.below_value.clear();
        }
        let start = grammar::key_start(text, at).map_err(|unexpected| unexpected.into_fault(text))?;
        let mark = reader.tape.mark();
        self.key_and_value(reader, text, start).map_err(|fault| {
            reader.tape.rewind(mark);
            Fault { record_start: start, ..fault }
        })
    }

    #[inline]
    fn key_and_value(&mut self, reader: &mut Reader<'_>, text: &[u8], start: usize) -> Result<usize, Fault> {
        let first = reader.tape.entries.len();
        let (key, key_end) = key(reader, text, start)?;
        reader.tape.entries.push(key.with_path(self.key_path));
        let at = grammar::value_start(text, key_end).map_err(|unexpected| unexpected.into_fault(text))?;
        let end = reader.parser.parse_whole(reader.text, at..text.len(), reader.tape)?;
        let (entries, paths) = (&mut reader.tape.entries, &mut reader.tape.paths);
        // The value was parsed as a record of its own, and now becomes the rest of one that starts with the key.
        if text[at] != b'{' {
            for entry in &mut entries[first + 1..] {
                *entry = entry.with_kept(entry.kept() + 1).with_path(self.below_value(entry.path, paths));
            }
        } else if entries[first + 1].path == ROOT {
            entries.pop();
        } else {
            entries[first + 1] = entries[first + 1].with_kept(1);
        }
        if let Some(record) = reader.tape.records.last_mut() {
            *record = Record::new(first..entries.len(), start..end);
        }
        Ok(end)
    }

    #[inline]
    fn below_value(&mut self, path: PathId, paths: &mut Paths) -> PathId {
        match self.below_value.get(path as usize) {
            Some(&known) if known != ROOT => known,
            _ => self.add_below_value(path, paths),
        }
    }

    #[cold]
    fn add_below_value(&mut self, path: PathId, paths: &mut Paths) -> PathId {
        self.below_value.resize(paths.count(), ROOT);
        self.below_value[ROOT as usize] = paths.member(ROOT, "value");
        let upward = std::iter::successors(Some(path), |&step| Some(paths.parent(step)));
        let unknown: Vec<_> = upward.take_while(|&step| self.below_value[step as usize] == ROOT).collect();
        for step in unknown.into_iter().rev() {
            let container = self.below_value[paths.parent(step) as usize];
            self.below_value[step as usize] = paths.moved(step, container);
        }
        self.below_value[path as usize]
    }
}

/// The key whose opening quote is at `start`, as a string value, and its end.
#[inline]
fn key(reader: &mut Reader<'_>, text: &[u8], start: usize) -> Result<(Entry, usize), Fault> {
    // A call of the parser costs as much as a small record. Plain ASCII, as ids are, has nothing for it to check.
    if let Some(len) = memchr::memchr(b'"', &text[start + 1..]) {
        let content = start + 1..start + 1 + len;
        let is_plain = text[content.clone()].is_ascii() && !escape::is_needed(&text[content.clone()]);
        if is_plain && len + 2 <= reader.parser.rules.max_record_size {
            return Ok((Entry::new(Tag::String, 0, ROOT, content), start + len + 2));
        }
    }
    let end = reader.parser.parse_whole(reader.text, start..text.len(), reader.tape)?;
    let key = reader.tape.entries[reader.tape.entries.len() - 1];
    reader.tape.drop_last_record();
    Ok((key, end))
}
