//! The exec agent that Open MPI would use without us. Our variable wins over most files, so it must name that agent too.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use rankscope_import::programs;

const LAUNCHERS: [&str; 5] = ["mpirun", "mpiexec", "orterun", "prterun", "oshrun"];

/// Where one version of Open MPI looks for its exec agent.
pub struct AgentSetting {
    pub variable: &'static str,
    parameter: &'static str,
    /// The parameter files that lose against the variable, the strongest first.
    files: Vec<PathBuf>,
    /// The site's file that wins over the variable.
    override_file: Option<PathBuf>,
    /// A variable that lists others to pass on to all hosts, how that list starts, and its separator.
    forwarding: Option<(&'static str, &'static str, &'static str)>,
}

impl AgentSetting {
    /// For Open MPI 4 and 5, as they are installed where the launcher of `command` is.
    pub fn all(command: &[OsString]) -> [Self; 2] {
        let bin = launcher_folder(command);
        [Self::open_mpi_4(command, bin.as_deref()), Self::open_mpi_5(bin.as_deref())]
    }

    fn open_mpi_4(command: &[OsString], bin: Option<&Path>) -> Self {
        let site = sysconfdir("OPAL", "ompi_info", bin);
        let site_file = |name| site.as_ref().map(|folder| folder.join(name));
        let tuned =
            command.windows(2).filter(|pair| pair[0] == "--tune" || pair[0] == "-tune").map(|pair| pair[1].clone());
        let tuned: Vec<_> = tuned.chain(env::var_os("OMPI_MCA_mca_base_envar_file_prefix")).flat_map(listed).collect();
        let usual = named_files("OMPI", [in_home(".openmpi"), site_file("openmpi-mca-params.conf")]);
        let files =
            [tuned, usual, env::var_os("OMPI_MCA_mca_base_param_file_prefix").map_or(Vec::new(), listed)].concat();
        // The `-x` lines of these files go into the same list, which we must not displace.
        let is_list_free =
            !files.iter().any(|file| text_of(file).lines().any(|line| line.trim_start().starts_with("-x")));
        Self {
            variable: "OMPI_MCA_orte_fork_agent",
            parameter: "orte_fork_agent",
            files,
            override_file: site_file("openmpi-mca-params-override.conf"),
            forwarding: is_list_free.then_some(("OMPI_MCA_mca_base_env_list_internal", "", ";")),
        }
    }

    /// Its launcher, PRRTE, reads files of its own and then those of PMIx.
    fn open_mpi_5(bin: Option<&Path>) -> Self {
        let prte = sysconfdir("PRTE", "prte_info", bin).map(|folder| folder.join("prte-mca-params.conf"));
        let pmix = sysconfdir("PMIX", "pmix_info", bin.filter(|_| prte.is_some()));
        let pmix_file = |name| pmix.as_ref().map(|folder| folder.join(name));
        let of_pmix = named_files("PMIX", [in_home(".pmix"), pmix_file("pmix-mca-params.conf")]);
        Self {
            variable: "PRTE_MCA_odls_base_exec_agent",
            parameter: "odls_base_exec_agent",
            files: [in_home(".prte"), prte].into_iter().flatten().chain(of_pmix).collect(),
            override_file: pmix_file("pmix-mca-params-override.conf"),
            forwarding: Some(("PMIX_MCA_pmdl_ompi_include_envars", "OMPI_*,OPAL_*", ",")),
        }
    }

    /// The agent that our variable would otherwise displace.
    pub fn existing_agent(&self) -> Option<OsString> {
        env::var_os(self.variable).or_else(|| self.files.iter().find_map(|file| self.agent_in(file)))
    }

    /// Whether the site imposes its agent. Open MPI would then ignore our variable, with a warning in the job's output.
    pub fn is_imposed(&self) -> bool {
        self.override_file.as_ref().is_some_and(|file| self.agent_in(file).is_some())
    }

    /// The variable that has the launcher pass `names` on to all hosts, where no agent of ours can.
    pub fn forward(&self, names: &[&str]) -> Option<(String, OsString)> {
        let (variable, default, separator) = self.forwarding?;
        let start = env::var(variable).unwrap_or(default.into());
        let list: Vec<&str> = [start.as_str()].iter().chain(names).copied().filter(|part| !part.is_empty()).collect();
        Some((variable.into(), list.join(separator).into()))
    }

    fn agent_in(&self, file: &Path) -> Option<OsString> {
        let value = |line: &str| {
            let as_option = line.trim().trim_start_matches('-').strip_prefix("mca ");
            let (name, value) = as_option.map_or(line.split_once('='), |rest| rest.trim_start().split_once(' '))?;
            (name.trim() == self.parameter).then(|| value.trim().trim_matches('"').into())
        };
        text_of(file).lines().rev().find_map(value)
    }
}

fn text_of(file: &Path) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into()
}

fn in_home(folder: &str) -> Option<PathBuf> {
    Some(env::home_dir()?.join(folder).join("mca-params.conf"))
}

fn listed(files: OsString) -> Vec<PathBuf> {
    files.as_bytes().split(|&letter| letter == b',').map(|file| OsStr::from_bytes(file).into()).collect()
}

/// The files that a variable names in place of the `usual` ones.
fn named_files(project: &str, usual: [Option<PathBuf>; 2]) -> Vec<PathBuf> {
    let named = |parameter| env::var_os(format!("{project}_MCA_{parameter}"));
    named("mca_base_param_files").or(named("mca_param_files")).map_or(usual.into_iter().flatten().collect(), listed)
}

/// A script is taken to use the `mpirun` on `PATH`.
fn launcher_folder(command: &[OsString]) -> Option<PathBuf> {
    let is_launcher = |word: &&Path| word.file_stem().is_some_and(|name| LAUNCHERS.iter().any(|known| name == *known));
    let words = programs::with_words_of_scripts(command.iter().map(PathBuf::from));
    let mut launchers = words.iter().map(PathBuf::as_path).filter(is_launcher).chain([Path::new("mpirun")]);
    Some(launchers.find_map(programs::find)?.parent()?.into())
}

/// It is compiled in, so only the installation's own `info_tool` can tell.
fn sysconfdir(project: &str, info_tool: &str, bin: Option<&Path>) -> Option<PathBuf> {
    if let Some(folder) = env::var_os(format!("{project}_SYSCONFDIR")) {
        return Some(folder.into());
    }
    let mut ask = Command::new(bin?.join(info_tool));
    // With no plug-ins to load, it answers in 10 ms and not in 300.
    ask.envs(["OMPI", "PRTE", "PMIX"].map(|project| (format!("{project}_MCA_mca_base_component_path"), "/dev/null")));
    let answer = ask.args(["--path", "sysconfdir"]).stdin(Stdio::null()).output().ok()?.stdout;
    let answer = String::from_utf8_lossy(&answer);
    let told = answer.lines().find_map(|line| line.trim().strip_prefix("Sysconfdir: ")).map(PathBuf::from);
    // In an installation that was moved, as a wheel is, only the launcher knows the new place.
    told.filter(|folder| folder.is_dir()).or(Some(bin?.with_file_name("etc")))
}
