//! The manual: its generated page is current, and its examples give what it says.

use std::fmt::Write;

use fortdiff_tree::{Arguments, Family, Governs, Kind, OclArguments, Part, Role, Value};
use oxigraph::io::RdfFormat;
use oxigraph::model::Term;
use oxigraph::sparql::{QueryResults, SparqlEvaluator};
use oxigraph::store::Store;

use crate::publishing::{racy, sound};
use crate::support::{BINARY, Folder, Run, project, read};

/// The fenced blocks of a page, each with its language.
fn blocks(page: &str) -> Vec<(&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')).collect()
}

#[test]
fn the_readme_shows_what_its_command_prints() {
    let readme = read("README.md");
    let blocks = blocks(&readme);
    let arguments =
        blocks[1].1.lines().find_map(|line| line.strip_prefix("cargo run --release -- ")).unwrap();
    let run = Run::of(Folder::new().command(BINARY).current_dir(project("")).args(arguments.split(' ')));
    assert_eq!(run.out.trim_end(), blocks[2].1.trim_end());
}

/// The files, branches and tag that the pages speak of. Only the second commit of `topic` changes results.
fn example_project() -> Folder {
    let folder = Folder::repository();
    let [fixed, free, old, new] = ["modernize/old.f", "modernize/new.f90", "ocean/old.f90", "ocean/new.f90"]
        .map(|name| read(&format!("samples/{name}")));
    let directories = [("release/a.f90", old.as_str()), ("work/a.f90", &new), ("src/a.f90", &old)];
    folder.commit("Start", &[&directories[..], &[("old.f", &fixed), ("new.f90", &free)]].concat());
    folder.git(&["tag", "v1.0"]);
    folder.git(&["checkout", "-qb", "fix"]);
    folder.commit("Explain", &[("src/a.f90", &format!("! A small ocean.\n{old}"))]);
    folder.git(&["checkout", "-qb", "topic", "main"]);
    let interchanged = new.replace("!$omp", "!");
    folder.commit("Interchange", &[("src/a.f90", &interchanged)]);
    folder.commit("Subtract", &[("src/a.f90", &interchanged.replace(" + ", " - "))]);
    folder.commit("Shout", &[("src/a.f90", &interchanged.replace(" + ", " - ").to_uppercase())]);
    // Not as on `main`: git 2.47 can crash in a `difftool --dir-diff` that has nothing to compare.
    folder.write("src/a.f90", new);
    folder
}

#[test]
fn the_commands_of_the_manual_run() {
    for page in [
        "README.md",
        "docs/installation.md",
        "docs/git.md",
        "docs/review.md",
        "docs/formats.md",
        "docs/builds.md",
        "docs/api.md",
        "docs/branches.md",
        "docs/releases.md",
        "docs/reformatting.md",
    ] {
        let (text, folder) = (read(page), example_project());
        if let Some((_, settings)) = blocks(&text).into_iter().find(|it| it.0 == "toml") {
            folder.write("fortdiff.toml", settings);
        }
        let scripts = blocks(&text).into_iter().filter(|&(language, _)| language == "sh");
        // The first script of the README builds the program.
        let lines = scripts.skip(usize::from(page == "README.md")).flat_map(|(_, script)| script.lines());
        let run = |line: &str| {
            if line.starts_with("git bisect start") {
                folder.git(&["stash"]);
            }
            let run = Run::of(folder.as_user("bash").args(["-c", line]));
            let highest = i32::from(line.starts_with("fortdiff"));
            assert!(run.status <= highest && !run.err.contains("fortdiff:"), "{page}: {line}: {}", run.err);
            assert!(!line.starts_with("git bisect run") || run.out.contains("    Subtract\n"), "{}", run.out);
        };
        assert!(lines.map(run).count() > 0, "{page}");
    }
}

#[test]
fn the_recipes_for_editors_work() {
    let (page, folder) = (read("docs/editors.md"), Folder::repository());
    let recipe = |language: &str| blocks(&page).into_iter().find(|it| it.0 == language).unwrap().1;
    folder.commit("Start", &[("a.f90", &sound(0))]);
    folder.write("a.f90", racy(0));
    let shell = |line: &str| Run::of(folder.as_user("bash").args(["-c", line])).out;

    if folder.tool("vim").is_some() {
        folder.write("recipe.vim", recipe("vim"));
        let listed =
            "call writefile(map(getqflist(), {_, it -> bufname(it.bufnr) . it.lnum . it.type}), 'listed')";
        Run::of(folder.as_user("vim").args([
            "-Nes",
            "-u",
            "recipe.vim",
            "-c",
            "silent make",
            "-c",
            listed,
            "-c",
            "qa!",
        ]));
        assert!(std::fs::read_to_string(folder.path("listed")).unwrap().contains("a.f906e\n"));
    }
    let task = &serde_json::from_str::<serde_json::Value>(recipe("json")).unwrap()["tasks"][0];
    if let Some(mut node) = folder.tool("node") {
        let script =
            "console.log(process.argv[1].match(new RegExp(process.argv[2], 'm')).slice(1, 5).join())";
        let (report, pattern) =
            (shell(task["command"].as_str().unwrap()), &task["problemMatcher"]["pattern"]["regexp"]);
        assert_eq!(
            Run::of(node.args(["-e", script, &report, pattern.as_str().unwrap()])).out,
            "a.f90,6,5,error\n"
        );
    }
    folder.commit("Race", &[]);
    let tig = recipe("tigrc").split_once('!').unwrap().1.replace("%(commit)", "HEAD");
    let lazygit = format!(
        "git -c 'diff.external={}' show --ext-diff",
        recipe("yaml").rsplit(": ").next().unwrap().trim()
    );
    for out in [shell(&tig), shell(&lazygit)] {
        assert!(out.contains("error[race]") && out.contains("\x1b["), "{out}");
    }
}

/// The page has a source file, then commands on it, each followed by what it prints.
#[test]
fn the_analyses_print_what_the_manual_shows() {
    let page = read("docs/analyses.md");
    let blocks = blocks(&page);
    let folder = Folder::with(&[("relax.f90", blocks[0].1)]);
    assert!(blocks.len() > 2);
    for pair in blocks[1..].chunks(2) {
        let run = folder.run(pair[0].1.trim().strip_prefix("fortdiff ").unwrap());
        assert_eq!(run.out.trim_end(), pair[1].1.trim_end());
    }
}

#[test]
fn the_worked_queries_give_the_answers_shown() {
    let folder = Folder::repository();
    folder.commit("Add the solver", &[("relax.f90", &read("samples/tuning/old.f90"))]);
    folder.commit("Tune for A64FX", &[("relax.f90", &read("samples/tuning/new.f90"))]);
    folder.commit("Cap the result", &[("relax.f90", &read("samples/tuning/capped.f90"))]);
    let page = read("docs/queries.md");
    let blocks = blocks(&page);
    for line in blocks[0].1.lines() {
        assert_eq!(folder.run(line.strip_prefix("fortdiff ").unwrap()).err, "");
    }
    let store = Store::new().unwrap();
    for file in ["history.nt", "now.nt"] {
        store.load_from_reader(RdfFormat::NTriples, std::fs::File::open(folder.path(file)).unwrap()).unwrap();
    }
    assert_eq!(blocks.len(), 1 + 2 * 6);
    for pair in blocks[1..].chunks(2) {
        let ((language, query), (_, expected)) = (pair[0], pair[1]);
        let answer = match language {
            "sparql" => Some(select(&store, query)),
            _ => {
                folder.xmllint(&["--version"]).map(|_| Run::of(folder.command("sh").args(["-c", query])).out)
            }
        };
        assert_eq!(answer.as_deref().unwrap_or(expected).trim(), expected.trim(), "{query}");
    }
}

fn select(store: &Store, query: &str) -> String {
    let Ok(QueryResults::Solutions(rows)) =
        SparqlEvaluator::new().parse_query(query).unwrap().on_store(store).execute()
    else {
        panic!("not a SELECT: {query}");
    };
    let cell = |term: &Option<Term>| {
        if let Some(Term::Literal(literal)) = term { literal.value().to_owned() } else { String::new() }
    };
    rows.map(|row| row.unwrap().values().iter().map(cell).collect::<Vec<_>>().join(" | ") + "\n").collect()
}

fn ocl_arguments(shape: OclArguments) -> String {
    match shape {
        OclArguments::None => String::new(),
        OclArguments::Number(key) | OclArguments::Name(key) => format!("({key})"),
        OclArguments::OptionalNumber(key) => format!("[({key})]"),
        OclArguments::Numbers(key) | OclArguments::Names(key) => format!("({key}0, ...)"),
        OclArguments::OptionalNames(key) => format!("[({key}0, ...)]"),
        OclArguments::Choice(key, words) => format!("[({key}: {})]", words.join(" or ")),
        OclArguments::Merge => "([base:] array0, ...)".to_owned(),
        OclArguments::Keyed(keys) => {
            format!("({})", keys.iter().map(|key| format!("{key}=n")).collect::<Vec<_>>().join(", "))
        }
        OclArguments::Clone => "(var==n0, ...)".to_owned(),
        OclArguments::Prefetch => "(reference [, level=n] [, strong=n])".to_owned(),
        OclArguments::Relation => "left op right".to_owned(),
    }
}

fn row(kind: Kind) -> String {
    let spec = kind.spec();
    let arguments = match (spec.value, spec.arguments) {
        (Value::Ocl(shape), _) => ocl_arguments(shape),
        (_, Arguments::None) => String::new(),
        (_, Arguments::Values) => "[(expressions)]".to_owned(),
        (_, Arguments::Keywords) => "(keyword)".to_owned(),
        (_, Arguments::Set) => "(variables)".to_owned(),
        (_, Arguments::SetThenModifiers) => "(variables: modifiers)".to_owned(),
        (_, Arguments::Typed) => "(identifier: types)".to_owned(),
        (_, Arguments::Mapper) => "(type :: name)".to_owned(),
        (_, Arguments::Statement) => "(statement)".to_owned(),
        (_, Arguments::Selector) => "(selector)".to_owned(),
        (_, Arguments::Directives) => "(directives)".to_owned(),
    };
    let scope = match (spec.part, spec.governs) {
        (Part::Unit, _) => "the whole unit",
        (Part::Both, _) => "a region, or the unit",
        (_, Governs::Nothing) => "",
        (_, Governs::Loop) => "a loop",
        (_, Governs::Block) => "a block",
        (_, Governs::Statement) => "a statement",
    };
    format!("| `{}{arguments}` | `{}` | {scope} |\n", spec.layout, kind.tag())
}

#[test]
fn the_directive_reference_lists_the_label_table() {
    let mut page = "# Directive reference\n\n\
        Every directive, clause and specifier that has a label of its own. [Directives](directives.md) explains the rest.\n\
        This page is generated from the label table by `UPDATE_DOCS=1 cargo test`.\n"
        .to_owned();
    let sections = [
        ("OCL specifiers", Family::Ocl, Role::Clause),
        ("OpenMP directives", Family::OpenMp, Role::Directive),
        ("OpenMP clauses", Family::OpenMp, Role::Clause),
        ("OpenACC directives", Family::OpenAcc, Role::Directive),
        ("OpenACC clauses", Family::OpenAcc, Role::Clause),
        ("Other vendors' hints", Family::Vendor, Role::Clause),
    ];
    for (title, family, role) in sections {
        write!(page, "\n## {title}\n\n| Written | Tag | Applies to |\n|---|---|---|\n").unwrap();
        let is_written = |kind: &Kind| !kind.spec().layout.is_empty() || *kind == Kind::OclRelOp;
        let kinds = Kind::ALL
            .iter()
            .copied()
            .filter(|kind| kind.spec().family == Some(family) && kind.role() == role);
        page.extend(kinds.filter(is_written).map(row));
    }
    assert_current("docs/directive-reference.md", &page);
}

#[test]
fn the_rule_pages_are_what_explain_prints() {
    let introduction = "# Rules\n\n\
        `fortdiff explain RULE` prints the same text. [Analyses](analyses.md) says what the severities mean, and\n\
        [Configuration](configuration.md#switching-a-rule-off) how to switch a rule off.\n\
        This page is generated by `UPDATE_DOCS=1 cargo test`.\n\n";
    let rules = Folder::new().run("explain --format markdown").out;
    assert_current("docs/rules.md", &format!("{introduction}{}\n", rules.trim_end()));
}

fn assert_current(path: &str, page: &str) {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(project(path), page).unwrap();
    }
    assert!(read(path) == page, "{path} is stale; run UPDATE_DOCS=1 cargo test");
}
