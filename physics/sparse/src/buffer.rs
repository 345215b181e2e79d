//! Aligned buffers for the dense kernels, recycled through a thread-local pool: newly allocated memory would have to be
//! zeroed, and would not be in the cache.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};

use crate::dense::{LANES, pad_to_lanes};

/// The pool has power-of-two size classes up to 8 MB. Each class retains about 4 MB, or one buffer if that is larger.
const SIZE_CLASS_COUNT: usize = 18;
const MAX_POOLED_LINES: usize = 1 << 16;

thread_local!(static POOL: RefCell<[Vec<Vec<CacheLine>>; SIZE_CLASS_COUNT]> = RefCell::default());

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([f64; LANES]);

/// An `f64` array that is aligned to a cache line and padded to whole SIMD vectors.
#[derive(Default)]
pub struct AlignedBuffer(Vec<CacheLine>);

impl AlignedBuffer {
    pub fn zeros(length: usize) -> Self {
        let mut buffer = Self::default();
        buffer.get_zeroed(length);
        buffer
    }

    /// Returns `length` zeros, padded to a multiple of [`LANES`].
    #[inline]
    pub fn get_zeroed(&mut self, length: usize) -> &mut [f64] {
        let values = self.get_scratch(length);
        values.fill(0.0);
        values
    }

    /// Returns `length` values, padded to a multiple of [`LANES`]. The contents are preserved if the buffer was already
    /// that long, and are otherwise unspecified.
    #[inline]
    pub fn get_scratch(&mut self, length: usize) -> &mut [f64] {
        if self.0.len() * LANES < length {
            self.grow_storage(length);
        }
        &mut self[..pad_to_lanes(length)]
    }

    #[cold]
    fn grow_storage(&mut self, length: usize) {
        let line_count = length.div_ceil(LANES);
        if self.0.capacity() < line_count {
            let size_class = line_count.next_power_of_two().ilog2() as usize;
            let pooled = POOL.with_borrow_mut(|pool| pool.get_mut(size_class)?.pop());
            *self = Self(pooled.unwrap_or_else(|| {
                Vec::with_capacity(if size_class < SIZE_CLASS_COUNT { 1 << size_class } else { line_count })
            }));
        }
        self.0.resize(line_count.max(self.0.len()), CacheLine::zeroed());
    }
}

impl Drop for AlignedBuffer {
    fn drop(&mut self) {
        let Some(size_class) = self.0.capacity().checked_ilog2().map(|size_class| size_class as usize) else { return };
        // `try_with` fails only during thread exit, when the pool is no longer needed.
        let _ = POOL.try_with(|pool| {
            if let Some(pool) =
                pool.borrow_mut().get_mut(size_class).filter(|pool| pool.len() << size_class < MAX_POOLED_LINES)
            {
                pool.push(std::mem::take(&mut self.0));
            }
        });
    }
}

impl Deref for AlignedBuffer {
    type Target = [f64];
    #[inline(always)]
    fn deref(&self) -> &[f64] {
        bytemuck::cast_slice(&self.0)
    }
}

impl DerefMut for AlignedBuffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}
