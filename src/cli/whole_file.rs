//! A file that appears, or changes, only when all of it is written.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempPath;

pub struct WholeFile {
    pub writer: BufWriter<File>,
    /// As the user gave it.
    name: PathBuf,
    /// What is written, and what it will replace. A device or a pipe is written in place.
    replacement: Option<(TempPath, PathBuf)>,
}

fn cannot_write(name: &Path) -> String {
    format!("cannot write {}; check that its folder exists, is writable and has room", name.display())
}

impl WholeFile {
    pub fn create(name: &Path) -> Result<Self> {
        let (file, replacement) = Self::open(name).with_context(|| cannot_write(name))?;
        Ok(Self { writer: BufWriter::new(file), name: name.into(), replacement })
    }

    fn open(name: &Path) -> io::Result<(File, Option<(TempPath, PathBuf)>)> {
        let existing = name.metadata().ok();
        let target = match &existing {
            Some(existing) if !existing.is_file() => return Ok((File::create(name)?, None)),
            // A link stays a link.
            Some(_) => name.canonicalize()?,
            None => std::path::absolute(name)?,
        };
        // Unlike a private temporary file, this one gets the permissions of any new file.
        let draft =
            tempfile::Builder::new().make_in(target.with_file_name(""), |path| File::create_new(path));
        // The draft's own name would only confuse.
        let (file, draft) = draft.map_err(|error| error.kind())?.into_parts();
        if let Some(existing) = existing {
            file.set_permissions(existing.permissions())?;
        }
        Ok((file, Some((draft, target))))
    }

    pub fn finish(self) -> Result<()> {
        let Self { mut writer, name, replacement } = self;
        writer.flush().with_context(|| cannot_write(&name))?;
        drop(writer);
        let replace = |(draft, target): (TempPath, PathBuf)| draft.persist(target).map_err(|it| it.error);
        replacement.map_or(Ok(()), replace).with_context(|| cannot_write(&name))
    }
}
