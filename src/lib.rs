//! A structural diff for Fortran and C in which compiler directives are code.
//!
//! This facade is the supported Rust interface. The `fortdiff-*` crates behind it are internal.
//!
//! ```
//! use fortdiff::{Source, Verdict, compare};
//!
//! let old = Source::new("a.f", "      IF (N .GT. 0) X = 1\n      END\n");
//! let new = Source::new("a.f90", "if (n > 0) x = 1\nend\n");
//! assert_eq!(compare(old, new)?.verdict(), Verdict::Cosmetic);
//! # Ok::<(), fortdiff::Error>(())
//! ```
//!
//! [`Options`] takes settings, and compares directories too:
//!
//! ```no_run
//! let options = fortdiff::Options::default().settings("exclude = ['tests/']");
//! for file in options.compare_directories("release", "work")?.files() {
//!     for finding in file.findings.iter().filter(|it| !it.is_fixed) {
//!         println!("{:?}:{}: {}", file.new_path, finding.line, finding.message);
//!     }
//! }
//! # Ok::<(), fortdiff::Error>(())
//! ```

#[doc(hidden)]
pub mod cli;
mod config;
mod engine;
mod facade;
mod inputs;

pub use facade::{Comparison, Error, File, Finding, Options, Severity, Source, Verdict, compare};
