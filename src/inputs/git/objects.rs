//! Reads blobs from `git cat-file --batch`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::{Mutex, PoisonError};

use fortdiff_parser::MAX_SOURCE_BYTES;

use crate::inputs::ReadError;

/// The processes that are idle. A thread that finds none starts another.
#[derive(Debug, Default)]
pub struct Objects(Mutex<Vec<Batch>>);

#[derive(Debug)]
struct Batch {
    child: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Objects {
    pub fn read(&self, name: &[u8]) -> Result<Vec<u8>, ReadError> {
        let idle = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let batch = idle().pop();
        let mut batch = batch.map_or_else(Batch::start, Ok)?;
        // After a broken exchange the next read starts afresh.
        let answer = batch.exchange(name)?;
        idle().push(batch);
        answer
    }
}

impl Batch {
    fn start() -> io::Result<Self> {
        let mut command = super::git(["cat-file", "--batch"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (requests, answers) =
            child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { child, requests, answers: BufReader::with_capacity(1 << 16, answers) })
    }

    fn exchange(&mut self, name: &[u8]) -> io::Result<Result<Vec<u8>, ReadError>> {
        self.requests.write_all(&[name, b"\n"].concat())?;
        let mut header = Vec::new();
        if self.answers.read_until(b'\n', &mut header)? == 0 {
            return Err(io::Error::other("git could not read its content"));
        }
        let header = String::from_utf8_lossy(&header);
        let Some(size) = header.trim_end().rsplit(' ').next().and_then(|size| size.parse::<u64>().ok())
        else {
            return Ok(Err(ReadError::Missing));
        };
        let mut body = (&mut self.answers).take(size + 1);
        if size > MAX_SOURCE_BYTES as u64 {
            io::copy(&mut body, &mut io::sink())?;
            return Ok(Err(ReadError::TooLarge));
        }
        let mut bytes = vec![0; size as usize + 1];
        body.read_exact(&mut bytes)?;
        bytes.pop();
        Ok(Ok(bytes))
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        // It only reads, so nothing is lost, and there is no one left to tell of a failure.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
