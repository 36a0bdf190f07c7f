fn main() -> std::process::ExitCode {
    sw::cli::main()
}
