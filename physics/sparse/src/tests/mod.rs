//! Property tests against dense references. They are unit tests because they set the emulated SIMD width.

mod factorisation;
mod gmres;
mod kernels;
mod problem;
mod support;
