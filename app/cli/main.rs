//! The command line is the library beside this file, so that benchmarks can drive its engine.

fn main() {
    hotpixel::main()
}
