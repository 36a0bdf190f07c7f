fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The hooks start sw at every tool call. As a position-independent program it would spend a quarter of that time
    // relocating the tables of parsers that a hook never uses. The price is that its own code has a fixed address.
    let is = |key: &str, value: &str| std::env::var(key).is_ok_and(|found| found == value);
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") {
        println!("cargo::rustc-link-arg=-no-pie");
    }
}
