//! Decides whether a launch can use a kernel's specialized entry, and computes that entry's parameters.

use smallvec::SmallVec;
use warpomp_abi::grid_loop::{
    Divisor, LoopParameters, Operation, Operator, SPECIALIZED_COUNT_LIMIT,
};

/// What the operations of a kernel's record give for one launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Specialization {
    pub parameters: LoopParameters,
    /// The largest block that the `num_threads` clause makes one team.
    pub max_threads: u32,
}

impl Specialization {
    /// The parameters as the 64-bit slots of a launch.
    pub fn to_slots(self) -> [usize; size_of::<LoopParameters>() / size_of::<usize>()] {
        // SAFETY: the structure consists of 32-bit integers, so it has no padding.
        unsafe { std::mem::transmute(self.parameters) }
    }
}

/// An integer of `bit_count` bits, zero-extended.
#[derive(Clone, Copy)]
struct Integer {
    bits: u64,
    bit_count: u8,
}

impl Integer {
    fn to_signed(self) -> i64 {
        let unused_count = 64 - self.bit_count;
        (self.bits << unused_count) as i64 >> unused_count
    }

    fn to_count(self) -> Option<u32> {
        (1..SPECIALIZED_COUNT_LIMIT)
            .contains(&self.bits)
            .then_some(self.bits as u32)
    }
}

/// Rounds the reciprocal up, with as many bits as keep every quotient of a 31-bit number exact.
fn compute_divisor(value: u32) -> Divisor {
    let shift = value.next_power_of_two().ilog2();
    let multiplier = (SPECIALIZED_COUNT_LIMIT << shift).div_ceil(value.into()) as u32;
    Divisor {
        value,
        multiplier,
        shift,
    }
}

/// `None` if a condition fails for the kernel's `arguments`, or an operation is undefined for them.
/// `fields` has the value of each [`Operator::Field`].
pub fn evaluate_operations(
    operations: &[Operation],
    arguments: &[usize],
    fields: &[usize],
) -> Option<Specialization> {
    let mut results = SmallVec::<[Integer; 64]>::new();
    let (mut parameters, mut max_threads) = (LoopParameters::default(), u32::MAX);
    let mut divisors = parameters.divisors.iter_mut();
    let mut fields = fields.iter();
    for operation in operations {
        let get_operand =
            |index: usize| results.get(usize::from(operation.operands[index])).copied();
        let bits = match operation.operator {
            Operator::Constant => operation.immediate,
            Operator::Parameter => *arguments.get(operation.immediate as usize)? as u64,
            Operator::Field => *fields.next()? as u64,
            Operator::Select => get_operand(if get_operand(0)?.bits != 0 { 1 } else { 2 })?.bits,
            Operator::Require => Some(get_operand(0)?.bits).filter(|&bits| bits != 0)?,
            Operator::ThreadCount => {
                max_threads = max_threads.min(get_operand(0)?.to_count()?);
                0
            }
            Operator::TripCount => {
                parameters.trip_count = get_operand(0)?.to_count()?;
                0
            }
            Operator::Divisor => {
                *divisors.next()? = compute_divisor(get_operand(0)?.to_count()?);
                0
            }
            operator => apply_arithmetic(operator, get_operand(0)?, get_operand(1)?)?,
        };
        let bit_count = operation.bit_count;
        results.push(Integer {
            bits: bits & u64::MAX >> (64 - bit_count),
            bit_count,
        });
    }
    (parameters.trip_count != 0).then_some(Specialization {
        parameters,
        max_threads,
    })
}

fn apply_arithmetic(operator: Operator, left: Integer, right: Integer) -> Option<u64> {
    let shift = (right.bits < left.bit_count.into()).then_some(right.bits);
    Some(match operator {
        Operator::Resize => left.bits,
        Operator::SignExtend => left.to_signed() as u64,
        Operator::Add => left.bits.wrapping_add(right.bits),
        Operator::Subtract => left.bits.wrapping_sub(right.bits),
        Operator::Multiply => left.bits.wrapping_mul(right.bits),
        Operator::UnsignedDivide => left.bits.checked_div(right.bits)?,
        Operator::SignedDivide => left.to_signed().checked_div(right.to_signed())? as u64,
        Operator::ShiftLeft => left.bits << shift?,
        Operator::LogicalShiftRight => left.bits >> shift?,
        Operator::ArithmeticShiftRight => (left.to_signed() >> shift?) as u64,
        Operator::And => left.bits & right.bits,
        Operator::Or => left.bits | right.bits,
        Operator::Xor => left.bits ^ right.bits,
        Operator::Equal => (left.bits == right.bits).into(),
        Operator::UnsignedLess => (left.bits < right.bits).into(),
        Operator::SignedLess => (left.to_signed() < right.to_signed()).into(),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn create_operation(
        operator: Operator,
        bit_count: u8,
        operands: [u16; 3],
        immediate: u64,
    ) -> Operation {
        let operation = Operation {
            operator,
            bit_count,
            operands,
            immediate,
        };
        Operation::decode(operation.encode()).unwrap()
    }

    /// The trip count of `for (int i = first; i < end; i += step)`, which is also a divisor.
    fn evaluate_loop(first: i32, end: i32, step: i32) -> Option<u32> {
        let operations = [
            create_operation(Operator::Parameter, 32, [0; 3], 0),
            create_operation(Operator::Parameter, 32, [0; 3], 1),
            create_operation(Operator::Parameter, 32, [0; 3], 2),
            create_operation(Operator::SignedLess, 1, [0, 1, 0], 0),
            create_operation(Operator::Require, 64, [3, 0, 0], 0),
            create_operation(Operator::Subtract, 32, [1, 0, 0], 0),
            create_operation(Operator::Constant, 32, [0; 3], u64::MAX),
            create_operation(Operator::Add, 32, [5, 6, 0], 0),
            create_operation(Operator::UnsignedDivide, 32, [7, 2, 0], 0),
            create_operation(Operator::Subtract, 32, [8, 6, 0], 0),
            create_operation(Operator::TripCount, 64, [9, 0, 0], 0),
            create_operation(Operator::Divisor, 64, [9, 0, 0], 0),
        ];
        // A slot's upper half is undefined.
        let arguments = [first, end, step].map(|value| value as u32 as usize | 0xdead << 32);
        let parameters = evaluate_operations(&operations, &arguments, &[])?.parameters;
        assert_eq!(parameters.divisors[0].value, parameters.trip_count);
        Some(parameters.trip_count)
    }

    #[test]
    fn only_a_trip_count_of_31_bits_is_specialized() {
        assert_eq!(evaluate_loop(-5, 10, 4), Some(4));
        assert_eq!(evaluate_loop(0, i32::MAX, 1), Some(i32::MAX as u32));
        assert_eq!(evaluate_loop(-1, i32::MAX, 1), None);
        assert_eq!(evaluate_loop(3, 3, 1), None);
        assert_eq!(evaluate_loop(3, -3, 100), None);
        assert_eq!(evaluate_loop(0, 10, 0), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn multipliers_give_exact_quotients(random in 0..1u32 << 31, width in 0..31u32, dividend in 0..1u32 << 31) {
            const MAX: u32 = (1 << 31) - 1;
            for value in [(random >> width).max(1), 1 << width, (1 << width) + 1, MAX >> width] {
                let Divisor { multiplier, shift, .. } = compute_divisor(value);
                for dividend in [0, dividend, value - 1, value, MAX, MAX / value * value - 1] {
                    let high_word = (u64::from(2 * dividend) * u64::from(multiplier)) >> 32;
                    prop_assert_eq!(high_word >> shift, u64::from(dividend / value));
                }
            }
        }
    }
}
