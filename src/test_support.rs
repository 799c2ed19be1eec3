//! Configuration that the unit tests share.

/// Settings that make every property test run the same cases each time.
pub fn create_seeded_config() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases: 2000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// `Cargo.toml` enables overflow checks for this package, so that an overflow in the arithmetic
/// fails its test under `--release` too.
#[test]
#[should_panic(expected = "attempt to add with overflow")]
fn overflow_checks_are_enabled() {
    std::hint::black_box(std::hint::black_box(u32::MAX) + 1);
}
