//! The command in a shell: help, completions, the man page, colour and pipes.

use std::io;
use std::process::Command;

use rankscope_tests::{RING, Sandbox, open_mpi, trace_analyze};

#[test]
fn every_subcommand_has_examples_completions_and_a_section_in_the_man_page() {
    let sandbox = Sandbox::new();
    let said = |arguments: &[&str]| sandbox.analyze(arguments).expect_success().stdout;
    let (help, man, bash) = (said(&["--help"]), said(&["man"]), said(&["completions", "bash"]));
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line[2..].split(' ').next()).filter(|name| !["", "help"].contains(name));
    let names: Vec<&str> = names.collect();
    assert!(names.contains(&"run") && names.contains(&"query"));
    for name in names {
        let help = said(&[name, "--help"]);
        let examples = help.split_once("\nExample").map_or("", |(_, examples)| examples);
        assert!(examples.contains(&format!("trace-analyze {name}")), "{name} has no example");
        assert!(man.contains(&format!(".SH \"TRACE-ANALYZE {}\"", name.to_uppercase())));
    }
    let press_tab = "COMP_WORDS=(trace-analyze summ); COMP_CWORD=1
        $(complete -p trace-analyze | grep -o '_trace[^ ]*') trace-analyze summ trace-analyze; echo $COMPREPLY";
    std::fs::write(sandbox.path("complete.sh"), bash + press_tab).unwrap();
    assert_eq!(sandbox.run(Command::new("bash").arg("complete.sh")).expect_success().stdout, "summary\n");
}

#[test]
fn colour_is_for_terminals_and_a_closed_pipe_is_no_error() {
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::new();
    let ring = sandbox.compile(&mpi, RING);
    sandbox.record(mpi.launch(1, ring).arg("10"));

    let piped = sandbox.analyze(&["summary", Sandbox::TRACE, "--details"]).expect_success();
    assert!(!piped.stdout.contains('\x1b') && piped.stderr.is_empty());
    for (no_color, is_coloured) in [("", true), ("1", false)] {
        let mut script = Command::new("script");
        script.args(["--quiet", "--return", "--command", r#""$COMMAND" summary trace --details 2>&-"#, "/dev/null"]);
        script.env("COMMAND", trace_analyze()).env("TERM", "xterm").env("NO_COLOR", no_color);
        assert_eq!(sandbox.run(&script).expect_success().stdout.contains("\x1b[1m"), is_coloured);
    }

    for line in ["--help", "man", "completions zsh", "lib", "trace", "summary --json", "status", "whatif"] {
        let (_, closed) = io::pipe().unwrap();
        let mut command = Command::new(trace_analyze());
        command.args(line.split(' ')).current_dir(sandbox.path("")).stderr(closed.try_clone().unwrap());
        assert_eq!(command.stdout(closed).status().unwrap().code(), Some(0), "{line}");
    }
}
