//! `fortdiff completions` and `fortdiff man-page`, both made from the grammar of the command line.

use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::arguments::Arguments;

/// What is left of 80 columns beside a man page's margins.
const WIDTH: usize = 71;

pub fn completions(shell: Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "fortdiff", &mut script);
    script
}

/// One page for all commands, so that the options they share stand once.
pub fn man_page() -> Result<Vec<u8>> {
    let root = Arguments::command().disable_help_subcommand(true);
    let (man, mut page) = (Man::new(root.clone()).title("FORTDIFF"), Vec::new());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    let examples = textwrap::fill(&root.get_after_help().unwrap_or_default().to_string(), WIDTH);
    verbatim(Roff::new().control("SH", ["DESCRIPTION"]), &examples).to_writer(&mut page)?;
    Roff::new().control("SH", ["COMMANDS"]).to_writer(&mut page)?;
    describe_commands(&root, "fortdiff", &mut page)?;
    man.render_options_section(&mut page)?;
    Ok(page)
}

fn describe_commands(parent: &Command, parent_name: &str, page: &mut Vec<u8>) -> Result<()> {
    for command in parent.get_subcommands() {
        let name = format!("{parent_name} {}", command.get_name());
        let alone = command.clone().bin_name(&name).disable_help_flag(true).disable_help_subcommand(true);
        let help = alone.term_width(WIDTH).render_help().to_string();
        verbatim(Roff::new().control("SS", [name.as_str()]), &help).to_writer(page)?;
        describe_commands(command, &name, page)?;
    }
    Ok(())
}

fn verbatim<'a>(roff: &'a mut Roff, text: &str) -> &'a Roff {
    roff.control("nf", []).text([roman(text.trim_end())]).control("fi", [])
}
