//! The command line's grammar and help.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use clap::{Args, ColorChoice, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};
use fortdiff_results::Verdict;
use fortdiff_tree::Form;

use crate::config::{BuildFlags, FormName, LanguageName};
use crate::inputs::external;
use crate::inputs::git::HistoryOptions;

/// A structural diff for Fortran and C that treats compiler directives as code
#[derive(Debug, Parser)]
#[command(
    name = "fortdiff",
    version,
    arg_required_else_help = true,
    override_usage = "fortdiff [OPTIONS] OLD NEW\n       fortdiff [OPTIONS] COMMAND ...",
    after_help = "Examples:\n  fortdiff old.f new.f90\n  fortdiff release/ work/ --stat\n  fortdiff HEAD~1 HEAD\n  git -c diff.external=fortdiff diff\n\n\
                  Exit status: 0 if the verdict is at most --max-verdict, 1 if it is above, 2 for trouble."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Two files, two directories or two revisions, or the arguments that git gives an external diff; `-` is standard input
    #[arg(value_name = "OLD NEW")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Compare what `git diff` would
    #[command(after_help = "Examples:\n  fortdiff git\n  fortdiff git main...topic -- src/")]
    Git(Revisions),
    /// Compare one commit with its first parent
    #[command(after_help = "Examples:\n  fortdiff show\n  fortdiff show v1.0 -- src/")]
    Show {
        /// The commit [default: HEAD]
        #[arg(value_name = "REV")]
        revision: Option<OsString>,
        /// Only these paths
        #[arg(last = true, value_name = "PATH")]
        paths: Vec<OsString>,
    },
    /// Report on each commit, newest first
    #[command(
        after_help = "Examples:\n  fortdiff log -n 20 --stat\n  fortdiff log v1.0..v2.0 --format json -- src/"
    )]
    Log {
        #[command(flatten)]
        commits: Commits,
        /// The commits of all branches and tags
        #[arg(long)]
        all: bool,
        /// Print a .git-blame-ignore-revs of the commits whose verdict is at most --max-verdict
        #[arg(long, conflicts_with_all = ["oneline", "procedure"])]
        ignore_revs: bool,
        /// Only this procedure, followed through renames and moves between files
        #[arg(long, value_name = "NAME")]
        procedure: Option<String>,
    },
    /// Show the last commit that changed the code of each statement
    #[command(
        after_help = "Examples:\n  fortdiff blame src/solver.f90\n  fortdiff blame v1.0 src/solver.f -L 120,140"
    )]
    Blame(super::blame::Request),
    /// Merge three versions of a file, across reformatting and conversion to free form
    #[command(
        after_help = "Examples:\n  fortdiff merge base.f ours.f90 theirs.f\n  fortdiff merge --finish\n\n\
                        Exit status: 1 if conflict markers remain, 2 for trouble."
    )]
    Merge(super::merge::Request),
    /// List what changed in a library's public interface
    #[command(
        after_help = "Examples:\n  fortdiff api v1.0 v2.0 -- src/\n  fortdiff api release/ work/ --format markdown\n\n\
                            Exit status: 1 if a caller can break, 2 for trouble."
    )]
    Api(super::api::Request),
    /// Print syntax trees, or canonical source
    #[command(
        after_help = "Examples:\n  fortdiff parse --summary src/\n  fortdiff parse --format source old.f\n\n\
                            Exit status: 1 if a statement did not parse, 2 for trouble."
    )]
    Parse {
        /// Leave the trees out
        #[arg(long)]
        summary: bool,
        /// Whose names the XML elements have
        #[arg(long, default_value = "fortdiff")]
        tags: TagSet,
        /// Files, or directories to search for source files
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    /// Show the findings, loops, dependences and transfers of one version
    #[command(
        after_help = "Examples:\n  fortdiff analyze src/\n  fortdiff analyze --format dot solver.f90 | dot -Tsvg > solver.svg\n\n\
                      Exit status: 1 on an error or a warning, 2 for trouble."
    )]
    Analyze(super::analyze::Options),
    /// Say what a rule finds, why it matters and how to fix it
    #[command(after_help = "Examples:\n  fortdiff explain\n  fortdiff explain race")]
    Explain {
        /// Without it, the rules are listed
        rule: Option<String>,
    },
    /// Apply an XML edit script, and print the result as canonical source or in the file's own layout
    #[command(
        after_help = "Example:\n  fortdiff old.f90 new.f90 --format xml -o script.xml\n  fortdiff patch old.f90 script.xml"
    )]
    Patch(super::patch::Request),
    /// Export facts about one version, a comparison or a history
    #[command(
        subcommand_negates_reqs = true,
        after_help = "Examples:\n  fortdiff facts src/\n  fortdiff facts log -n 1000 --format ntriples -o history.nt"
    )]
    Facts {
        /// In a comparison, describe both versions whole, and not only what changed
        #[arg(long, global = true)]
        all: bool,
        /// Files, or directories to search for source files
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        #[command(subcommand)]
        comparison: Option<FactsOf>,
    },
    /// Review a pull request or merge request, and post the result to it
    #[command(
        after_help = "Examples:\n  fortdiff review --fail-on error\n  fortdiff review --dry-run --base main\n\n\
                      The token is read from FORTDIFF_TOKEN, or else from GITHUB_TOKEN or GITLAB_TOKEN.\n\n\
                      Exit status: 1 if --fail-on is reached, 2 for trouble."
    )]
    Review(super::review::Options),
    /// For pre-commit: compare the staged changes or its range, or else analyze the files
    #[command(after_help = "Example:\n  fortdiff hook --max-verdict changed --fail-on error src/solver.f90")]
    Hook {
        /// The files that pre-commit has chosen
        #[arg(value_name = "FILE")]
        files: Vec<PathBuf>,
    },
    /// Print the schema of a format
    #[command(after_help = "Example:\n  fortdiff schema script > script.xsd")]
    Schema { name: SchemaName },
    /// Print the settings that make `git diff` use fortdiff, or write them
    #[command(after_help = "Examples:\n  fortdiff setup-git\n  fortdiff setup-git --write")]
    SetupGit(super::setup_git::Options),
    /// Print the completion script for a shell
    #[command(after_help = "Example:\n  fortdiff completions bash -o fortdiff.bash")]
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    #[command(after_help = "Example:\n  fortdiff man-page -o fortdiff.1")]
    ManPage,
}

#[derive(Debug, Subcommand)]
pub enum FactsOf {
    /// Two files or two directories
    #[command(after_help = "Example:\n  fortdiff facts diff release/ work/")]
    Diff { old: PathBuf, new: PathBuf },
    /// What `git diff` would compare
    #[command(after_help = "Example:\n  fortdiff facts git v1.0 v2.0")]
    Git(Revisions),
    /// Each commit of a range
    #[command(after_help = "Example:\n  fortdiff facts log v1.0..v2.0 --format ntriples")]
    Log(Commits),
}

#[derive(Debug, Args)]
pub struct Revisions {
    /// Compare the index, not the working tree
    #[arg(long, visible_alias = "cached")]
    pub staged: bool,
    #[command(flatten)]
    pub selection: Selection,
}

#[derive(Clone, Debug, Args)]
pub struct Commits {
    #[command(flatten)]
    pub options: HistoryOptions,
    /// One line for each commit: its hash, its verdict and its subject
    #[arg(long)]
    pub oneline: bool,
    #[command(flatten)]
    pub selection: Selection,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum TagSet {
    Fortdiff,
    /// Diff/AST's names for OCL specifiers
    Diffast,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum SchemaName {
    /// XML Schema of `parse --format xml`
    Tree,
    /// XML Schema of a comparison and its edit scripts
    Script,
    /// XML Schema of `facts`
    Facts,
    /// RDF vocabulary of `facts --format ntriples`, in Turtle
    Vocabulary,
    /// JSON Schema of a comparison
    Report,
    /// JSON Schema of `parse --format json`
    Parse,
    /// JSON Schema of `analyze --format json`
    Analysis,
    /// JSON Schema of `api --format json`
    Api,
}

#[derive(Clone, Debug, Args)]
pub struct Selection {
    /// Revisions or a range, as git takes them
    #[arg(value_name = "REV")]
    pub revisions: Vec<OsString>,
    /// Only these paths
    #[arg(last = true, value_name = "PATH")]
    pub paths: Vec<OsString>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For a terminal
    Text,
    /// For programs; see `fortdiff schema`
    Json,
    /// Trees, edit scripts or facts
    Xml,
    /// One page that works offline
    Html,
    /// A summary for a pull request
    #[value(alias = "md")]
    Markdown,
    /// Findings and changes as `file:line:column:` lines, for editors
    Quickfix,
    /// A unified diff of only the code changes, on the old layout, for `git apply`
    Patch,
    /// Findings as SARIF 2.1.0
    Sarif,
    /// Findings as annotations of GitHub Actions
    Github,
    /// Findings as a GitLab Code Quality report
    Gitlab,
    /// For `parse`: canonical source
    Source,
    /// For `analyze`: the dependence graph, for Graphviz
    Dot,
    /// For `facts` and `analyze`
    #[value(alias = "nt")]
    Ntriples,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Display {
    Auto,
    SideBySide,
    Inline,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Threshold {
    Never,
    Error,
    Warning,
    Changed,
    Rounding,
    Directives,
}

#[derive(Debug, Args)]
pub struct Common {
    /// What to print [default: text; json with --anonymize; xml for `facts`]
    #[arg(long, global = true, help_heading = "Output")]
    pub format: Option<Format>,
    /// Write to this file, whole or not at all
    #[arg(short, long, global = true, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// One line for each file and procedure
    #[arg(long, global = true, help_heading = "Output")]
    pub stat: bool,
    /// Leave out the files, and in `log` the commits, below this verdict, unless they have an alarm
    #[arg(long, global = true, default_value = "identical", value_name = "VERDICT", value_parser = verdict(), help_heading = "Output")]
    pub min_verdict: Verdict,
    /// Leave out every name, literal, comment and path
    #[arg(long, global = true, help_heading = "Output")]
    pub anonymize: bool,
    /// Hide comment changes; directives are never comments
    #[arg(long, global = true, help_heading = "Output")]
    pub ignore_comments: bool,
    /// Show the comment changes of cosmetic files too
    #[arg(long, global = true, conflicts_with = "ignore_comments", help_heading = "Output")]
    pub show_comments: bool,
    /// Show all changed lines of what was proved equivalent, not only the first few
    #[arg(long, global = true, help_heading = "Output")]
    pub show_equivalent: bool,
    /// Show every place of a repeated edit, every cosmetic file, and long diffs of files that are not code
    #[arg(long, global = true, help_heading = "Output")]
    pub unfold: bool,
    /// Unchanged lines around each change
    #[arg(short = 'U', long, global = true, default_value_t = 3, value_name = "N", help_heading = "Output")]
    pub context: usize,
    /// Columns to fill [default: the terminal's]
    #[arg(long, global = true, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(20..=10_000), help_heading = "Output")]
    pub width: Option<usize>,
    /// Two columns or one; `auto` takes two from a width of 150
    #[arg(long, global = true, default_value = "auto", help_heading = "Output")]
    pub display: Display,
    /// When to use colour; `auto` obeys NO_COLOR
    #[arg(long, global = true, default_value = "auto", value_name = "WHEN", help_heading = "Output")]
    pub color: ColorChoice,
    /// Do not page long output
    #[arg(long, global = true, help_heading = "Output")]
    pub no_pager: bool,

    /// Take the files for versions of this one, whatever their own names
    #[arg(long, global = true, value_name = "NAME", help_heading = "Input")]
    pub path: Option<PathBuf>,
    /// Read files as this language, whatever their suffix
    #[arg(long, global = true, help_heading = "Input")]
    pub language: Option<LanguageName>,
    /// Read Fortran in this source form [default: by suffix and content]
    #[arg(long, global = true, help_heading = "Input")]
    pub form: Option<FormName>,
    /// The last column of fixed form [default: 72, or 132 if the file needs it]
    #[arg(long, global = true, value_name = "N", value_parser = line_length(), help_heading = "Input")]
    pub fixed_line_length: Option<usize>,
    /// Skip the paths that match, as in .gitignore; may be repeated
    #[arg(long, global = true, value_name = "PATTERN", help_heading = "Input")]
    pub exclude: Vec<String>,
    /// Do not obey the .gitignore and .ignore files in directories
    #[arg(long, global = true, help_heading = "Input")]
    pub no_ignore: bool,

    /// The highest verdict that still exits with 0
    #[arg(long, global = true, default_value = "cosmetic", value_name = "VERDICT", value_parser = verdict(), help_heading = "Running")]
    pub max_verdict: Verdict,
    /// Exit with 1 on a new finding or a verdict of this level or higher; takes a list
    #[arg(long, global = true, value_delimiter = ',', value_name = "LEVEL", help_heading = "Running")]
    pub fail_on: Vec<Threshold>,
    /// As git's external diff, exit with 1 above --max-verdict; needs diff.trustExitCode
    #[arg(long, global = true, help_heading = "Running")]
    pub exit_code: bool,
    /// The compared trees hold every user of their public names, so those may be renamed, moved or removed
    #[arg(long, global = true, help_heading = "Running")]
    pub whole_program: bool,
    /// Also list the procedures and main programs, in any file, whose results the changes can reach
    #[arg(long, global = true, help_heading = "Running")]
    pub affected: bool,
    /// Stop after the edit script and the named changes
    #[arg(long, global = true, help_heading = "Running")]
    pub no_analysis: bool,
    /// Threads to use; the output is the same for any number [default: one for each core]
    #[arg(short, long, global = true, value_name = "N", help_heading = "Running")]
    pub jobs: Option<NonZeroUsize>,

    #[command(flatten)]
    pub build: BuildFlags,
}

fn line_length() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(*Form::LINE_LENGTHS.start() as u64..=*Form::LINE_LENGTHS.end() as u64)
}

fn verdict() -> impl TypedValueParser<Value = Verdict> {
    let named = |name: String| {
        Verdict::ALL.into_iter().find(|verdict| verdict.name() == name).unwrap_or(Verdict::Cosmetic)
    };
    PossibleValuesParser::new(Verdict::ALL.map(Verdict::name)).map(named)
}

impl Arguments {
    pub fn from_process() -> Self {
        let mut words: Vec<OsString> = std::env::args_os().collect();
        // A path from git may look like an option or a command.
        if let Some(count) = external::argument_count(words.get(1..).unwrap_or_default()) {
            let first = words.len() - count;
            if words[first - 1] != "--" {
                words.insert(first, "--".into());
            }
        }
        Self::as_paths(&words).unwrap_or_else(|| Self::parse_from(words))
    }

    /// A release without some command took its name for a path, and that command line keeps its meaning.
    fn as_paths(words: &[OsString]) -> Option<Self> {
        const LATER_COMMANDS: [&str; 5] = ["api", "show", "merge", "blame", "hook"];
        let name = LATER_COMMANDS
            .into_iter()
            .find(|name| words.iter().any(|it| it == name) && Path::new(name).exists())?;
        let without = Self::command().mut_subcommand(name, |command| command.name("\0"));
        let arguments = Self::from_arg_matches(&without.try_get_matches_from(words).ok()?).ok()?;
        matches!(&arguments.paths[..], [old, new] if old.exists() && new.exists()).then_some(arguments)
    }
}
