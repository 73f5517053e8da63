fn main() -> std::process::ExitCode {
    loopgauge::main()
}
