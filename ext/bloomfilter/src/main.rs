fn main() -> std::process::ExitCode {
    bloomfilter::server::main()
}
