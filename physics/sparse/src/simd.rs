//! Run-time dispatch to the CPU's SIMD instruction set.

use pulp::{Arch, WithSimd};

#[cfg(test)]
thread_local! {
    /// If 1, 2, 4 or 8, this thread's kernels run on emulated vectors of that many lanes, on any CPU.
    pub static EMULATED_LANES: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

#[inline(always)]
pub fn dispatch<Op: WithSimd>(op: Op) -> Op::Output {
    #[cfg(test)]
    match EMULATED_LANES.get() {
        1 => return op.with_simd(pulp::Scalar),
        2 => return op.with_simd(pulp::Scalar128b),
        4 => return op.with_simd(pulp::Scalar256b),
        8 => return op.with_simd(pulp::Scalar512b),
        _ => {}
    }
    Arch::new().dispatch(op)
}
