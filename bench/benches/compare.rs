//! `make bench`.

fn main() -> anyhow::Result<()> {
    warpomp_bench::run_benchmark(clap::Parser::parse())
}
