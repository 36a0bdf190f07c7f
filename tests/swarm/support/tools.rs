//! Where the pinned agent CLIs are installed.

use std::env;
use std::path::{Path, PathBuf};

const PROGRAMS: [&str; 7] = ["claude", "codex", "copilot", "gemini", "node", "opencode", "pi"];

/// The folder that holds the agent CLIs, and the `node` that some of them need first on `PATH`.
///
/// `SW_TEST_TOOLS` names another such folder. Panics if a program is missing, so that no test passes by skipping.
pub fn bin_dir() -> PathBuf {
    let dir = env::var_os("SW_TEST_TOOLS")
        .map_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tools/node_modules/.bin"), PathBuf::from);
    // Tests start these programs from other working directories.
    let dir = std::path::absolute(dir).expect("SW_TEST_TOOLS is not empty");
    for program in PROGRAMS {
        assert!(
            dir.join(program).exists(),
            "{program} is not in {}: with SW_TEST_TOOLS unset, run `scripts/test` to install the agent CLIs",
            dir.display()
        );
    }
    dir
}
