//! The sandbox on macOS: `sandbox-exec`. Untested: only the arguments that it is given are checked.

use std::ffi::OsString;

use super::{Access, Rules};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

#[cfg(target_os = "macos")]
pub fn support() -> super::Support {
    if std::path::Path::new(SANDBOX_EXEC).exists() {
        super::Support::SandboxExec
    } else {
        super::Support::SandboxExecMissing
    }
}

/// The launcher to put before the command. Paths are parameters, so that no name can alter the profile.
pub fn confine(rules: &Rules) -> anyhow::Result<Vec<OsString>> {
    let mut launcher = vec![OsString::from(SANDBOX_EXEC)];
    let mut profile = String::from("(version 1)(allow default)(deny file-write*)");
    // The last rule that matches decides, and deeper paths come later.
    for (index, (path, access)) in rules.0.iter().enumerate() {
        let verb = if *access == Access::Writable { "allow" } else { "deny" };
        profile += &format!("({verb} file-write* (subpath (param \"P{index}\")))");
        let mut parameter = OsString::from(format!("P{index}="));
        parameter.push(path);
        launcher.extend(["-D".into(), parameter]);
    }
    launcher.extend(["-p".into(), profile.into()]);
    Ok(launcher)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deeper_paths_come_later_and_stay_out_of_the_profile() {
        let rules = Rules([("/t/a\"b".into(), Access::Protected), ("/t".into(), Access::Writable)].into());
        let profile = "(version 1)(allow default)(deny file-write*)\
            (allow file-write* (subpath (param \"P0\")))(deny file-write* (subpath (param \"P1\")))";
        assert_eq!(confine(&rules).unwrap(), [SANDBOX_EXEC, "-D", "P0=/t", "-D", "P1=/t/a\"b", "-p", profile]);
    }
}
