//! The objects of OpenAPI: which fields each has, and which it needs.

use super::node::Node;
use super::schema_grammar::{self, Draft};

pub(super) const METHODS: [&str; 8] =
    ["get", "put", "post", "delete", "options", "head", "patch", "trace"];
const QUERY_STYLES: &[&str] = &["form", "spaceDelimited", "pipeDelimited", "deepObject"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Version {
    V30,
    V31,
}

/// What a value must be.
#[derive(Debug, Clone, Copy)]
pub(super) enum Shape {
    Any,
    Text,
    Flag,
    Number,
    /// A number above zero.
    Positive,
    /// A whole number from zero up.
    Count,
    /// A regular expression.
    Pattern,
    Word(&'static [&'static str]),
    List(&'static Shape),
    /// At least one item.
    Filled(&'static Shape),
    /// A list with no item twice.
    Distinct(&'static Shape),
    /// The list or its one item.
    OneOr(&'static Shape),
    OrFlag(&'static Shape),
    Map(&'static Shape),
    Object(Kind),
    /// The object, or a `$ref` to one.
    OrRef(Kind),
    /// A schema inside another, of the same kind.
    Subschema,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Document,
    Info,
    Contact,
    License,
    Server,
    ServerVariable,
    Components,
    Paths,
    PathItem,
    Operation,
    Parameter,
    Header,
    RequestBody,
    MediaType,
    Encoding,
    Responses,
    Response,
    Callback,
    Example,
    Link,
    Tag,
    ExternalDocs,
    Reference,
    SecurityScheme,
    Flows,
    ImplicitFlow,
    TokenFlow,
    CodeFlow,
    Discriminator,
    Xml,
    /// A schema as the OpenAPI version has it.
    Schema,
    /// A schema as JSON Schema has it, which may have any field.
    JsonSchema(Draft),
}

impl Version {
    /// The version that a document declares.
    pub(super) fn of(document: &Node) -> Option<Self> {
        match document.text_of("openapi")? {
            text if pattern!(r"^3\.0\.[0-9](-.+)?$").is_match(text) => Some(Self::V30),
            text if pattern!(r"^3\.1\.[0-9]+(-.+)?$").is_match(text) => Some(Self::V31),
            _ => None,
        }
    }
}

impl Kind {
    /// The fields that `node` cannot do without.
    pub(super) fn needs(self, version: Version, node: &Node) -> &'static [&'static str] {
        match self {
            Self::Document if version == Version::V30 => &["info", "paths"],
            Self::Document => &["info"],
            Self::Info => &["title", "version"],
            Self::License | Self::Tag => &["name"],
            Self::Server | Self::ExternalDocs => &["url"],
            Self::ServerVariable => &["default"],
            Self::Operation if version == Version::V30 => &["responses"],
            Self::Parameter => &["name", "in"],
            Self::RequestBody => &["content"],
            Self::Response => &["description"],
            Self::SecurityScheme => match node.text_of("type") {
                Some("apiKey") => &["name", "in"],
                Some("http") => &["scheme"],
                Some("oauth2") => &["flows"],
                Some("openIdConnect") => &["openIdConnectUrl"],
                _ => &["type"],
            },
            Self::ImplicitFlow => &["authorizationUrl", "scopes"],
            Self::TokenFlow => &["tokenUrl", "scopes"],
            Self::CodeFlow => &["authorizationUrl", "tokenUrl", "scopes"],
            Self::Discriminator => &["propertyName"],
            _ => &[],
        }
    }

    /// What the field `name` of `node` must be, if it may be there.
    pub(super) fn field(self, version: Version, node: &Node, name: &str) -> Option<Shape> {
        use Kind::*;
        use Shape::*;
        let (old, new) = (version == Version::V30, version == Version::V31);
        Some(match (self, name) {
            _ if name.starts_with("x-") && self != Reference => Any,
            (Schema, _) => return schema_grammar::of_openapi_30(name),
            (JsonSchema(draft), _) => draft.keyword(name),
            (Parameter | Header, _) => return self.parameter_field(version, node, name),
            (SecurityScheme, _) => return scheme_field(version, node, name),

            (Document, "openapi") => Text,
            (Document, "jsonSchemaDialect") if new => Text,
            (Document, "info") => Object(Info),
            (Document, "paths") => Object(Paths),
            (Document, "components") => Object(Components),
            (Document, "tags") => List(&Object(Tag)),
            (Document, "webhooks") | (Components, "pathItems") if new => Map(&OrRef(PathItem)),
            (Document | PathItem | Operation, "servers") => List(&Object(Server)),
            (Document | Operation, "security") => List(&Map(&List(&Text))),
            (Document | Operation | Tag, "externalDocs") => Object(ExternalDocs),

            (Info, "title" | "description" | "termsOfService" | "version") => Text,
            (Info, "summary") | (License, "identifier") if new => Text,
            (Info, "contact") => Object(Contact),
            (Info, "license") => Object(License),
            (Contact | License, "name" | "url") | (Contact, "email") => Text,
            (Server | ExternalDocs, "url" | "description") | (Tag, "name" | "description") => Text,
            (Server, "variables") => Map(&Object(ServerVariable)),
            (ServerVariable, "default" | "description") => Text,
            (ServerVariable, "enum") if old => List(&Text),
            (ServerVariable, "enum") => Filled(&List(&Text)),

            (Components, "schemas") => Map(&OrRef(Schema)),
            (Components, "responses") => Map(&OrRef(Response)),
            (Components, "parameters") => Map(&OrRef(Parameter)),
            (Components, "requestBodies") => Map(&OrRef(RequestBody)),
            (Components, "securitySchemes") => Map(&OrRef(SecurityScheme)),
            (Components | MediaType, "examples") => Map(&OrRef(Example)),
            (Components | Response | Encoding, "headers") => Map(&OrRef(Header)),
            (Components | Response, "links") => Map(&OrRef(Link)),
            (Components | Operation, "callbacks") => Map(&OrRef(Callback)),

            (Paths, _) if name.starts_with('/') => OrRef(PathItem),
            (Callback, _) => OrRef(PathItem),
            (Reference | PathItem, "$ref") => Text,
            (Reference | PathItem | Operation | Example, "summary" | "description") => Text,
            (PathItem, _) if METHODS.contains(&name) => Object(Operation),
            (PathItem | Operation, "parameters") => List(&OrRef(Parameter)),
            (Operation | Link, "operationId") => Text,
            (Operation, "tags") => List(&Text),
            (Operation, "requestBody") => OrRef(RequestBody),
            (Operation, "responses") => Object(Responses),
            (Operation, "deprecated") | (RequestBody, "required") => Flag,

            (RequestBody | Response | Link, "description") => Text,
            (RequestBody | Response, "content") => Map(&Object(MediaType)),
            (Responses, _) if name == "default" || is_status(name) => OrRef(Response),
            (MediaType, "schema") => OrRef(Schema),
            (MediaType, "encoding") => Map(&Object(Encoding)),
            (MediaType, "example") | (Example, "value") | (Link, "requestBody") => Any,
            (Encoding, "contentType") | (Example, "externalValue") | (Link, "operationRef") => Text,
            (Encoding, "style") => Word(QUERY_STYLES),
            (Encoding, "explode" | "allowReserved") => Flag,
            (Link, "server") => Object(Server),
            (Link, "parameters") if old => Map(&Any),
            (Link, "parameters") => Map(&Text),

            (Flows, "implicit") => Object(ImplicitFlow),
            (Flows, "password" | "clientCredentials") => Object(TokenFlow),
            (Flows, "authorizationCode") => Object(CodeFlow),
            (ImplicitFlow | CodeFlow, "authorizationUrl") => Text,
            (TokenFlow | CodeFlow, "tokenUrl") => Text,
            (ImplicitFlow | TokenFlow | CodeFlow, "refreshUrl") => Text,
            (ImplicitFlow | TokenFlow | CodeFlow, "scopes") => Map(&Text),

            (Discriminator, "propertyName") | (Xml, "name" | "namespace" | "prefix") => Text,
            (Discriminator, "mapping") => Map(&Text),
            (Discriminator, _) if old => Any,
            (Xml, "attribute" | "wrapped") => Flag,
            _ => return None,
        })
    }

    fn parameter_field(self, version: Version, node: &Node, name: &str) -> Option<Shape> {
        use Shape::*;
        let place = if self == Self::Header { Some("header") } else { node.text_of("in") };
        let may_be_loose = version == Version::V30 || place == Some("query");
        Some(match name {
            "name" if self == Self::Parameter => Text,
            "in" if self == Self::Parameter => Word(&["query", "header", "path", "cookie"]),
            "description" => Text,
            "required" | "deprecated" => Flag,
            "allowEmptyValue" if may_be_loose => Flag,
            "schema" => OrRef(Self::Schema),
            "content" => Map(&Object(Self::MediaType)),
            _ if node.has("content") => return None,
            "explode" => Flag,
            "allowReserved" if may_be_loose => Flag,
            "example" => Any,
            "examples" => Map(&OrRef(Self::Example)),
            "style" => Word(match place {
                Some("path") => &["matrix", "label", "simple"],
                Some("header") => &["simple"],
                Some("cookie") => &["form"],
                _ => QUERY_STYLES,
            }),
            _ => return None,
        })
    }
}

fn scheme_field(version: Version, node: &Node, name: &str) -> Option<Shape> {
    use Shape::*;
    let is_bearer = node.text_of("scheme").is_some_and(|it| it.eq_ignore_ascii_case("bearer"));
    Some(match (node.text_of("type").unwrap_or_default(), name) {
        (_, "type") if version == Version::V30 => {
            Word(&["apiKey", "http", "oauth2", "openIdConnect"])
        }
        (_, "type") => Word(&["apiKey", "http", "mutualTLS", "oauth2", "openIdConnect"]),
        (_, "description") | ("apiKey", "name") | ("http", "scheme") => Text,
        ("apiKey", "in") => Word(&["query", "header", "cookie"]),
        ("http", "bearerFormat") if is_bearer => Text,
        ("oauth2", "flows") => Object(Kind::Flows),
        ("openIdConnect", "openIdConnectUrl") => Text,
        _ => return None,
    })
}

/// `404` or `4XX`.
pub(super) fn is_status(name: &str) -> bool {
    matches!(name.as_bytes(), [b'1'..=b'5', b'0'..=b'9', b'0'..=b'9'] | [b'1'..=b'5', b'X', b'X'])
}
