//! Conversions of solve failures to and from protobuf.

use inducta_common::failure as domain;

use crate::generated::{FailureKind, SampleResult, Ticket, sample_result};

macro_rules! same_variants {
    ($($variant:ident),*) => {
        impl From<domain::FailureKind> for FailureKind {
            fn from(kind: domain::FailureKind) -> Self {
                match kind {
                    $(domain::FailureKind::$variant => Self::$variant),*
                }
            }
        }

        impl From<FailureKind> for domain::FailureKind {
            fn from(kind: FailureKind) -> Self {
                match kind {
                    $(FailureKind::$variant => Self::$variant),*
                }
            }
        }
    };
}

same_variants!(Unspecified, InvalidDevice, NoConvergence, Limit, Timeout, Cancelled, Internal);

impl SampleResult {
    pub fn from_failure(Ticket { set, index }: Ticket, failure: domain::SolveFailure) -> Self {
        let result = Some(sample_result::Result::Failure(failure.message));
        Self { set, index, result, failure_kind: FailureKind::from(failure.kind).into(), ..Self::default() }
    }
}
