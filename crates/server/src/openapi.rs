//! Adds to the handlers' own descriptions what the door does to all of them.

use utoipa::openapi::path::{Operation, ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, ObjectBuilder, OpenApi, Ref, Required, ResponseBuilder, Type};

use crate::door::once::{KEY, LONGEST_KEY, REPLAY};
use crate::problem::{MEDIA_TYPE, Problem};

const SCHEME: &str = "token";

#[derive(utoipa::OpenApi)]
#[openapi(
    info(
        title = "Provost",
        description = "Plans, starts, steers and reports runs of coding agents."
    ),
    components(schemas(Problem))
)]
struct Frame;

/// The whole document, from those of the routes that are `open` and those that need a token.
pub(crate) fn document(open: OpenApi, mut guarded: OpenApi) -> OpenApi {
    for item in guarded.paths.paths.values_mut() {
        item.post.iter_mut().for_each(add_key);
        for operation in item.get.iter_mut().chain(&mut item.post) {
            operation.security = Some(vec![SecurityRequirement::new(SCHEME, [""; 0])]);
            add_problem(operation, "401", "The token is missing or not valid");
        }
    }
    let mut all = <Frame as utoipa::OpenApi>::openapi().merge_from(open).merge_from(guarded);
    all.info.license = None;
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    all.components.get_or_insert_default().add_security_scheme(SCHEME, bearer);
    for item in all.paths.paths.values_mut() {
        for operation in item.get.iter_mut().chain(&mut item.post) {
            add_problem(operation, "4XX", "The request was refused");
            add_problem(operation, "503", "The machine or a service is at fault");
        }
    }
    all
}

fn add_key(operation: &mut Operation) {
    let pattern = format!("^[!#-~]{{1,{LONGEST_KEY}}}$");
    let key = ParameterBuilder::new()
        .name(KEY)
        .parameter_in(ParameterIn::Header)
        .required(Required::True)
        .description(Some(format!("A repeat gets the stored reply, with `{REPLAY}: true`.")))
        .schema(Some(ObjectBuilder::new().schema_type(Type::String).pattern(Some(pattern))));
    operation.parameters.get_or_insert_default().push(key.build().into());
    add_problem(operation, "400", "The key is missing, or the body is no JSON");
    add_problem(
        operation,
        "409",
        "The first request with this key is under way, or the state forbids it",
    );
    add_problem(operation, "422", "The body is wrong, or the key was used for another");
}

fn add_problem(operation: &mut Operation, status: &str, description: &str) {
    let content = Content::new(Some(Ref::from_schema_name("Problem")));
    let response = ResponseBuilder::new().description(description).content(MEDIA_TYPE, content);
    operation.responses.responses.entry(status.to_owned()).or_insert(response.build().into());
}
