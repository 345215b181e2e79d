//! The dashboard: public static files, and an API that requires the token.
//!
//! The token is sent in a header, never in a cookie, and no response has CORS headers. This prevents cross-site
//! request forgery, including by DNS rebinding.

mod api;
mod overview;
mod panel;

use axum::Router;
use axum::http::{HeaderName, HeaderValue, header};
use axum::middleware::map_response;
use axum::response::{Html, Response};
use axum::routing::{get, post};

use crate::core_handle::Core;

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types replies";

/// The static files need no authentication, because they contain no campaign data.
pub fn build_static_routes() -> Router {
    let style = [inducta_views::page::STYLESHEET, include_str!("dashboard.css")].concat();
    let content_type_header = |media_type: &'static str| [(header::CONTENT_TYPE, media_type)];
    Router::new()
        .route("/", get(Html(include_str!("index.html"))))
        .route("/dashboard.css", get((content_type_header("text/css; charset=utf-8"), style)))
        .route(
            "/dashboard.js",
            get((content_type_header("text/javascript; charset=utf-8"), include_str!("dashboard.js"))),
        )
        .route_layer(map_response(add_security_headers))
}

/// The caller must add the authentication layer.
pub fn build_api_routes(core: &Core) -> Router {
    Router::new()
        .route("/api/status", get(overview::get_status))
        .route("/api/campaign", get(panel::get_panel))
        .route("/api/predict", post(panel::predict_profile))
        .route("/api/solve", post(panel::solve_point))
        .route("/api/design", post(panel::compute_design))
        .route("/api/download/{file}", get(panel::download_file))
        .route_layer(map_response(add_security_headers))
        .with_state(core.clone())
}

async fn add_security_headers(mut response: Response) -> Response {
    for (name, value) in [
        ("content-security-policy", CONTENT_SECURITY_POLICY),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        ("x-content-type-options", "nosniff"),
        ("referrer-policy", "no-referrer"),
        ("cache-control", "no-store"),
    ] {
        response.headers_mut().insert(HeaderName::from_static(name), HeaderValue::from_static(value));
    }
    response
}
