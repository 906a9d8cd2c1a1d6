//! The command line is the library beside this file, so that benchmarks can drive its engine.

fn main() -> std::process::ExitCode {
    hotpixel::main()
}
