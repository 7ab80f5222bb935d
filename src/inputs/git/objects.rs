//! Reads blobs from `git cat-file --batch`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

use fortdiff_parser::MAX_SOURCE_BYTES;

use super::partial_clone::PartialClone;
use crate::inputs::ReadError;

type Detection = Box<dyn FnOnce() -> Option<PartialClone> + Send>;

#[derive(Debug)]
pub struct Objects {
    /// The processes that are idle. A thread that finds none starts another.
    idle: Mutex<Vec<Batch>>,
    /// Where the objects are, if not in the repository.
    folder: Option<PathBuf>,
    pub(super) partial: LazyLock<Option<PartialClone>, Detection>,
}

#[derive(Debug)]
pub(super) struct Batch {
    child: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Objects {
    pub(super) fn new(folder: Option<PathBuf>, partial: Detection) -> Self {
        Self { idle: Mutex::default(), folder, partial: LazyLock::new(partial) }
    }

    pub fn read(&self, name: &[u8]) -> Result<Vec<u8>, ReadError> {
        if let Some(cause) = self.partial.as_ref().and_then(|it| it.failure(name)) {
            return Err(ReadError::Missing(Some(cause)));
        }
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let batch = idle().pop();
        let mut batch = batch.map_or_else(|| Batch::start("--batch", self.folder.as_ref()), Ok)?;
        // After a broken exchange the next read starts afresh.
        let answer = batch.content(name)?;
        idle().push(batch);
        answer
    }
}

impl Batch {
    pub(super) fn start(mode: &str, folder: Option<&PathBuf>) -> io::Result<Self> {
        let mut command = super::git(["cat-file", mode]);
        command.envs(folder.map(|it| ("GIT_OBJECT_DIRECTORY", it)));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (requests, answers) =
            child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { child, requests, answers: BufReader::with_capacity(1 << 16, answers) })
    }

    /// The id and the size of an object; `None` if there is none of that name.
    pub(super) fn header(&mut self, name: &[u8]) -> io::Result<Option<(String, u64)>> {
        self.requests.write_all(&[name, b"\n"].concat())?;
        let mut header = Vec::new();
        if self.answers.read_until(b'\n', &mut header)? == 0 {
            return Err(io::Error::other("git could not read its content"));
        }
        Ok(match String::from_utf8_lossy(&header).split_whitespace().collect::<Vec<_>>()[..] {
            [id, _, size] => size.parse().ok().map(|size| (id.to_owned(), size)),
            _ => None,
        })
    }

    fn content(&mut self, name: &[u8]) -> io::Result<Result<Vec<u8>, ReadError>> {
        let Some((_, size)) = self.header(name)? else { return Ok(Err(ReadError::Missing(None))) };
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
