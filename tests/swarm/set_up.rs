//! `scripts/test` on a machine that has none of its tools. The package managers here only note what they are asked.

use std::os::unix::fs::symlink;

use crate::support::World;

#[test]
fn the_test_script_installs_micromamba_first_or_says_at_once_that_it_cannot() {
    let world = World::new();
    let bin = world.root.join("bin");
    let stub = |name: &str, more: &str| {
        world.write(bin.join(name), &format!("#!/bin/sh\necho {name} \"$@\" >> \"$WORLD/asked\"\n{more}\n"));
        world.sh(&format!("chmod +x ../bin/{name}")).ok();
    };
    stub("cargo", "");
    for program in ["bash", "dirname"] {
        symlink(which::which(program).unwrap(), bin.join(program)).unwrap();
    }
    world.run(world.command("cp").args(["-R", concat!(env!("CARGO_MANIFEST_DIR"), "/scripts"), "."])).ok();
    let test = || world.sh("PATH=$WORLD/bin scripts/test");
    test().fails("Neither apt-get nor brew could install micromamba");
    assert!(!world.root.join("asked").exists());

    stub("not-yet-installed", "exit 7");
    stub("brew", r#"cd "$WORLD/bin" && /bin/mv not-yet-installed "$2""#);
    test().exits(7);
    let asked = world.read("../asked");
    assert!(asked.starts_with("brew install micromamba\n") && asked.contains("conda-forge beads="), "{asked}");
}
