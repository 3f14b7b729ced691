//! Adds to the handlers' own descriptions what the door does to all of them.

use serde_json::{Value, json};
use utoipa::openapi::path::{Operation, ParameterBuilder, ParameterIn};
use utoipa::openapi::schema::{AnyOf, Object, Schema};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{
    Content, ObjectBuilder, OpenApi, Ref, RefOr, Required, ResponseBuilder, Type,
};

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
    all.components.iter_mut().flat_map(|it| it.schemas.values_mut()).for_each(loosen_flattened);
    let named = json!({ "components": all.components });
    for item in all.paths.paths.values_mut() {
        item.post.iter_mut().for_each(|operation| allow_no_body(operation, &named));
        for operation in item.get.iter_mut().chain(&mut item.post) {
            describe_events(operation);
            add_problem(operation, "4XX", "The request was refused");
            add_problem(operation, "503", "The machine or a service is at fault");
        }
    }
    all
}

/// A flattened `Option` is derived as "these keys or null", but what is absent leaves an object.
fn loosen_flattened(schema: &mut RefOr<Schema>) {
    let RefOr::T(Schema::AllOf(whole)) = schema else { return };
    for part in &mut whole.items {
        if let RefOr::T(Schema::OneOf(choice)) = part
            && let Some(null) = choice.items.iter().position(|it| json!(it)["type"] == "null")
        {
            let mut loose = AnyOf::new();
            loose.items = std::mem::take(&mut choice.items);
            loose.items[null] = RefOr::T(Schema::Object(Object::new()));
            *part = RefOr::T(Schema::AnyOf(loose));
        }
    }
}

/// The schema of a stream of server-sent events is that of one event.
fn describe_events(operation: &mut Operation) {
    let Some(RefOr::T(reply)) = operation.responses.responses.get_mut("200") else { return };
    if let Some(content) = reply.content.get_mut("text/event-stream") {
        let text = || Object::with_type(Type::String);
        let event = ObjectBuilder::new().property("id", text()).property("event", text());
        *content = RefOr::T(Content::new(Some(event.property("data", text()))));
    }
}

/// No body is read as an empty object, so one is required only if some key is.
fn allow_no_body(operation: &mut Operation, named: &Value) {
    if let Some(RefOr::T(body)) = &mut operation.request_body
        && !needs_a_key(&json!(body.content)["application/json"]["schema"], named)
    {
        body.required = Some(Required::False);
    }
}

fn needs_a_key(schema: &Value, named: &Value) -> bool {
    let referred = schema["$ref"].as_str().and_then(|it| named.pointer(it.strip_prefix('#')?));
    let mut parts = schema["allOf"].as_array().into_iter().flatten().chain(referred);
    schema["required"].is_array() || parts.any(|part| needs_a_key(part, named))
}

fn add_key(operation: &mut Operation) {
    // Quotes and spaces around a key are no part of it.
    let schema = ObjectBuilder::new()
        .schema_type(Type::String)
        .pattern(Some(r"^[\t -~]*[!#-~][\t -~]*$"))
        .max_length(Some(LONGEST_KEY));
    let key = ParameterBuilder::new()
        .name(KEY)
        .parameter_in(ParameterIn::Header)
        .required(Required::True)
        .description(Some(format!("A repeat gets the stored reply, with `{REPLAY}: true`.")))
        .schema(Some(schema));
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
