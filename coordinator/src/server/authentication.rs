//! Bearer-token authentication of gRPC and dashboard API requests.

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tonic::Status;

const UNAUTHENTICATED_MESSAGE: &str = "the token is missing or wrong: set INDUCTA_TOKEN to the coordinator's token";

/// The token's SHA-256 digest. Comparing digests takes constant time, whatever the length of the supplied token.
#[derive(Clone, Copy)]
pub struct TokenVerifier([u8; 32]);

impl TokenVerifier {
    pub fn new(token: &str) -> Self {
        Self(Sha256::digest(token).into())
    }

    fn is_authenticated(&self, request: &Request) -> bool {
        let header = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        let credentials = header.and_then(|value| value.split_once(' '));
        credentials.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer") && bool::from(Self::new(token.trim()).0.ct_eq(&self.0))
        })
    }
}

/// Rejects an unauthenticated request before reading its body, with a gRPC status or HTTP 401 as appropriate.
pub async fn require_token(State(verifier): State<TokenVerifier>, request: Request, next: Next) -> Response {
    if verifier.is_authenticated(&request) {
        return next.run(request).await;
    }
    let content_type = request.headers().get(header::CONTENT_TYPE);
    if content_type.is_some_and(|value| value.as_bytes().starts_with(b"application/grpc")) {
        Status::unauthenticated(UNAUTHENTICATED_MESSAGE).into_http()
    } else {
        (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], UNAUTHENTICATED_MESSAGE).into_response()
    }
}
