//! A file that appears, or changes, only when all of it is written.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub struct WholeFile {
    pub writer: BufWriter<File>,
    /// As the user gave it.
    name: PathBuf,
    /// The file that is to be replaced. A device or a pipe is written in place.
    target: Option<PathBuf>,
}

fn cannot_write(name: &Path) -> String {
    format!("cannot write {}; check that its folder exists, is writable and has room", name.display())
}

impl WholeFile {
    pub fn create(name: &Path) -> Result<Self> {
        let (file, target) = Self::open(name).with_context(|| cannot_write(name))?;
        Ok(Self { writer: BufWriter::new(file), name: name.into(), target })
    }

    fn open(name: &Path) -> io::Result<(File, Option<PathBuf>)> {
        let existing = name.metadata().ok();
        let target = match &existing {
            Some(existing) if !existing.is_file() => return Ok((File::create(name)?, None)),
            // A link stays a link.
            Some(_) => name.canonicalize()?,
            None => std::path::absolute(name)?,
        };
        // It has no name while the work goes on, so an interruption leaves nothing behind.
        let file = tempfile::tempfile_in(target.with_file_name("")).map_err(|error| error.kind())?;
        Ok((file, Some(target)))
    }

    pub fn finish(self) -> Result<()> {
        let Self { mut writer, name, target } = self;
        writer.flush().with_context(|| cannot_write(&name))?;
        target
            .map_or(Ok(()), |target| replace(&target, writer.get_mut()))
            .with_context(|| cannot_write(&name))
    }
}

fn replace(target: &Path, content: &mut File) -> io::Result<()> {
    // Unlike a private temporary file, this one gets the permissions of any new file.
    let draft = tempfile::Builder::new().make_in(target.with_file_name(""), |path| File::create_new(path));
    // The draft's own name would only confuse.
    let (mut file, draft) = draft.map_err(|error| error.kind())?.into_parts();
    if let Ok(existing) = target.metadata() {
        file.set_permissions(existing.permissions())?;
    }
    content.rewind()?;
    io::copy(content, &mut file)?;
    drop(file);
    draft.persist(target).map_err(|it| it.error)
}
