//! The folders outside a worktree that ordinary builds write: devices, temporary folders and package caches.

use std::env::{split_paths, var_os};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

const MACOS: bool = cfg!(target_os = "macos");
const SYSTEM: &[&str] =
    if MACOS { &["/dev", "/tmp", "/var/tmp", "/var/folders"] } else { &["/dev", "/tmp", "/var/tmp"] };
/// A program, and a variable that moves its cache out of the usual folder.
const OVERRIDES: [(&str, &str); 9] = [
    ("go", "GOCACHE"),
    ("go", "GOMODCACHE"),
    ("pip", "PIP_CACHE_DIR"),
    ("uv", "UV_CACHE_DIR"),
    ("yarn", "YARN_CACHE_FOLDER"),
    ("npm", "npm_config_cache"),
    ("npm", "NPM_CONFIG_CACHE"),
    ("bun", "BUN_INSTALL_CACHE_DIR"),
    ("cargo", "CARGO_TARGET_DIR"),
];

type Environment<'a> = &'a dyn Fn(&str) -> Option<OsString>;

struct Cache {
    /// The folder is created only where one of these is installed.
    programs: Vec<&'static str>,
    folder: PathBuf,
}

/// The folders that every worker may write, by this process's environment. Some may not exist.
pub fn default_writable(home: &Path) -> Vec<PathBuf> {
    writable(home, &|name| var_os(name))
}

/// Creates the missing caches of the tools on `PATH`, since the sandbox can only allow a folder that exists.
/// It tries them all, and reports the first failure.
pub fn create_caches(home: &Path) -> Result<()> {
    create(home, &|name| var_os(name))
}

fn writable(home: &Path, environment: Environment<'_>) -> Vec<PathBuf> {
    let caches = caches(home, environment).into_iter().map(|cache| cache.folder).chain(cargo_locks(home, environment));
    let all = SYSTEM.iter().map(PathBuf::from).chain(folder_in(environment, "TMPDIR")).chain(caches);
    // A stray `TMPDIR=$HOME` must not open the whole home.
    all.filter(|folder| !home.starts_with(folder) || SYSTEM.iter().any(|system| folder == Path::new(system))).collect()
}

fn create(home: &Path, environment: Environment<'_>) -> Result<()> {
    let search_path = environment("PATH").unwrap_or_default();
    let is_installed = |program: &&str| split_paths(&search_path).any(|folder| folder.join(program).is_file());
    let mut outcome = Ok(());
    for Cache { programs, folder } in caches(home, environment) {
        if !folder.exists() && programs.iter().any(is_installed) {
            let created = std::fs::create_dir_all(&folder);
            outcome = outcome.and(created.with_context(|| format!("cannot create the cache {}", folder.display())));
        }
    }
    for lock in cargo_locks(home, environment).iter().filter(|lock| !lock.exists() && is_installed(&"cargo")) {
        let created = std::fs::write(lock, "");
        outcome = outcome.and(created.with_context(|| format!("cannot create {}", lock.display())));
    }
    outcome
}

fn caches(home: &Path, environment: Environment<'_>) -> Vec<Cache> {
    let set_or = |variable, default: &str| folder_in(environment, variable).unwrap_or_else(|| home.join(default));
    let cache = |programs: &[&'static str], folder| Cache { programs: programs.into(), folder };
    let data = set_or("XDG_DATA_HOME", ".local/share");
    let pnpm_home = if MACOS { home.join("Library/pnpm") } else { data.join("pnpm") };
    let cache_users = ["pip", "pip3", "uv", "go", "yarn", "pnpm"];
    let mut caches = vec![
        cache(&cache_users, set_or("XDG_CACHE_HOME", ".cache")),
        cache(&["npm"], home.join(".npm")),
        cache(&["pnpm"], folder_in(environment, "PNPM_HOME").unwrap_or(pnpm_home).join("store")),
        cache(&["yarn"], set_or("YARN_GLOBAL_FOLDER", ".yarn/berry")),
        cache(&["bun"], set_or("BUN_INSTALL", ".bun").join("install/cache")),
        cache(&["uv"], folder_in(environment, "UV_PYTHON_INSTALL_DIR").unwrap_or(data.join("uv/python"))),
        cache(&["go"], set_or("GOPATH", "go").join("pkg")),
        // Projects bring their own `gradlew` and `mvnw`, which need only Java.
        cache(&["gradle", "javac"], set_or("GRADLE_USER_HOME", ".gradle")),
    ];
    // The rest of these homes is the user's programs, settings and logins.
    let (cargo, rustup) = (cargo_home(home, environment), set_or("RUSTUP_HOME", ".rustup"));
    caches.extend(["registry", "git"].map(|name| cache(&["cargo"], cargo.join(name))));
    caches
        .extend(["toolchains", "downloads", "tmp", "update-hashes"].map(|name| cache(&["rustup"], rustup.join(name))));
    caches.extend(["repository", "wrapper"].map(|name| cache(&["mvn", "javac"], home.join(".m2").join(name))));
    if MACOS {
        caches.push(cache(&cache_users, home.join("Library/Caches")));
    }
    let moved =
        OVERRIDES.iter().filter_map(|(program, variable)| Some(cache(&[program], folder_in(environment, variable)?)));
    caches.extend(moved);
    caches
}

fn cargo_home(home: &Path, environment: Environment<'_>) -> PathBuf {
    folder_in(environment, "CARGO_HOME").unwrap_or_else(|| home.join(".cargo"))
}

/// Where cargo cannot write these files, it unpacks packages without holding them.
fn cargo_locks(home: &Path, environment: Environment<'_>) -> [PathBuf; 2] {
    [".package-cache", ".package-cache-mutate"].map(|name| cargo_home(home, environment).join(name))
}

/// The absolute path in a variable, or the first of a list such as `GOPATH`.
fn folder_in(environment: Environment<'_>, variable: &str) -> Option<PathBuf> {
    split_paths(&environment(variable)?).next().filter(|folder| folder.is_absolute())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_move_caches_but_never_open_the_home() {
        let set = [("CARGO_HOME", "/opt/cargo"), ("GOPATH", "/a:/b"), ("GOCACHE", "off"), ("TMPDIR", "/home/u")];
        let folders = writable(Path::new("/home/u"), &|name| set.iter().find(|v| v.0 == name).map(|v| v.1.into()));
        let has = |folder: &str| folders.contains(&folder.into());
        assert_eq!(["/dev", "/tmp", "/opt/cargo/git", "/a/pkg", "/home/u/.npm"].map(has), [true; 5]);
        assert_eq!(["/home/u/.cargo/git", "/b/pkg", "off", "/home/u"].map(has), [false; 4]);
    }

    #[test]
    fn no_cache_holds_the_users_programs_or_settings() {
        let home = Path::new("/home/u");
        let folders = writable(home, &|_| None);
        let programs = [".cargo/bin", "go/bin", ".bun/bin", ".local/bin", ".local/share/pnpm/global"];
        let settings = [".cargo/config.toml", ".cargo/credentials.toml", ".rustup/settings.toml", ".m2/settings.xml"];
        for path in programs.into_iter().chain(settings) {
            assert!(!folders.iter().any(|folder| home.join(path).starts_with(folder)), "{path}");
        }
    }

    #[test]
    fn only_installed_tools_get_a_cache() {
        let (home, programs) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        std::fs::write(programs.path().join("npm"), "").unwrap();
        create(home.path(), &|name| (name == "PATH").then(|| programs.path().into())).unwrap();
        let created: Vec<_> = home.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
        assert_eq!(created, [".npm"]);
    }
}
