//! Random programs, against answers worked out one thread at a time.

use crate::harness::TestKernel;
use std::fmt::Write;
use warpomp_sim::DiagnosticKind;

/// Any control flow, even if irreducible, gives each lane what it would get alone.
#[test]
fn random_control_flow() {
    const MAX_STEPS: u32 = 60;
    for seed in 0..150 {
        let mut random = fastrand::Rng::with_seed(seed);
        let count = random.usize(1..14);
        // Each block scrambles a value, and goes to one of two blocks by a bit of the result.
        let blocks: Vec<_> = (0..count)
            .map(|_| {
                (
                    random.u32(..) | 1,
                    [random.usize(..count), random.usize(..=count)],
                )
            })
            .collect();
        let mut body =
            format!(".reg .b32 %v<{count}>; add.u32 %r1, %t, 1; mov.u32 %r2, {MAX_STEPS};\n");
        for (index, (factor, [taken, other])) in blocks.iter().enumerate() {
            _ = writeln!(
                body,
                "b{index}: sub.u32 %r2, %r2, 1; setp.eq.u32 %p0, %r2, 0; @%p0 bra b{count};
                mul.lo.u32 %v{index}, %r1, {factor}; add.u32 %r1, %v{index}, {index}; setp.lt.s32 %p1, %v{index}, 0; @%p1 bra b{taken};"
            );
            if *other != index + 1 {
                _ = writeln!(body, "bra b{other};");
            }
        }
        _ = write!(
            body,
            "b{count}: activemask.b32 %r3; st.u32 [%element], %r1; st.u32 [%element+128], %r3;"
        );
        let run_scalar = |thread: u32| {
            let (mut value, mut at) = (thread + 1, 0);
            for _ in 1..MAX_STEPS {
                let Some(&(factor, targets)) = blocks.get(at) else {
                    break;
                };
                let product = value.wrapping_mul(factor);
                (value, at) = (
                    product.wrapping_add(at as u32),
                    targets[usize::from(product >> 31 == 0)],
                );
            }
            value
        };
        let (kernel, expected_values) = (
            TestKernel::new(1, 32, "", &body),
            (0..32).map(run_scalar).collect::<Vec<_>>(),
        );
        let words = kernel.run().words;
        assert_eq!(
            (&words[..32], &words[32..64]),
            (&expected_values[..], &[u32::MAX; 32][..]),
            "{body}"
        );
        assert_eq!(
            kernel.with_seed(seed).run().words[..32],
            expected_values,
            "{body}"
        );
    }
}

/// Threads that do a few accesses between barriers race exactly when a check of all pairs says so.
#[test]
fn random_accesses_race_if_and_only_if_a_pair_is_unordered() {
    struct Access {
        thread: u32,
        bytes: std::ops::Range<u32>,
        writes: bool,
        /// How many block barriers, and barriers of either kind, come before it.
        epochs: (u32, u32),
    }
    let mut racy = 0;
    for seed in 0..400 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut body, mut accesses, mut epochs) = (String::new(), Vec::new(), (0, 0));
        for _ in 0..4 {
            let (thread, size, writes) = (
                [0, 1, 32, 64][random.usize(..4)],
                1 << random.u32(..4),
                random.bool(),
            );
            let (offset, bits) = (random.u32(..16 / size) * size, size * 8);
            let access = if writes {
                format!("st.u{bits} [%out+{offset}], 0")
            } else {
                format!("ld.u{bits} %d1, [%out+{offset}]")
            };
            _ = writeln!(body, "setp.eq.u32 %p0, %r0, {thread}; @%p0 {access};");
            accesses.push(Access {
                thread,
                bytes: offset..offset + size,
                writes,
                epochs,
            });
            let (barrier, step) = [
                ("", (0, 0)),
                ("bar.warp.sync -1;", (0, 1)),
                ("bar.sync 0;", (1, 1)),
            ][random.usize(..3)];
            body += barrier;
            epochs = (epochs.0 + step.0, epochs.1 + step.1);
        }
        let is_race = |a: &Access, b: &Access| {
            let ordered = a.thread == b.thread
                || (a.thread / 64 == b.thread / 64 && a.epochs.0 != b.epochs.0)
                || (a.thread / 32 == b.thread / 32 && a.epochs.1 != b.epochs.1);
            !ordered
                && (a.writes || b.writes)
                && a.bytes.start < b.bytes.end
                && b.bytes.start < a.bytes.end
        };
        let has_race = accesses
            .iter()
            .any(|a| accesses.iter().any(|b| is_race(a, b)));
        let outcome = TestKernel::new(2, 64, "", &body)
            .with_check()
            .with_seed(seed)
            .try_run();
        assert_eq!(
            outcome.err().map(|diagnostic| diagnostic.kind),
            has_race.then_some(DiagnosticKind::DataRace),
            "{body}"
        );
        racy += u32::from(has_race);
    }
    assert!((100..300).contains(&racy), "{racy} of the programs race");
}
