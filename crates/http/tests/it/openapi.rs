//! The description against the router, and against each answer that any test gets.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use evidence_http::{Api, Limits, OPENAPI, Receiver, Scope};
use evidence_store::Store;
use serde_json::Value;

use crate::site::{Answer, Site};

static DESCRIPTION: LazyLock<Value> = LazyLock::new(|| serde_json::from_str(OPENAPI).unwrap());

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn resolved(value: &Value) -> &Value {
    value["$ref"].as_str().map_or(value, |to| DESCRIPTION.pointer(&to[1..]).unwrap())
}

/// The method, path and description of every operation, for the job `id`.
pub(crate) fn operations(id: &str) -> Vec<(String, String, &'static Value)> {
    let of_path = |(path, item): (&'static String, &'static Value)| {
        members(item).map(|(method, it)| (method.to_uppercase(), path.replace("{id}", id), it))
    };
    members(&DESCRIPTION["paths"]).flat_map(of_path).collect()
}

pub(crate) fn reading_operations(
    id: &str,
) -> impl Iterator<Item = (String, String, &'static Value)> {
    operations(id).into_iter().filter(|it| it.2["security"][0]["bearer"][0] != "record")
}

#[track_caller]
pub(crate) fn check(method: &str, path: &str, answer: &Answer) {
    let path = path.split('?').next().unwrap();
    let id = path.split('/').skip_while(|part| !["jobs", "evidence"].contains(part)).nth(1);
    let operations = operations(id.unwrap_or_default());
    let Some((.., operation)) = operations.iter().find(|it| (&*it.0, &*it.1) == (method, path))
    else {
        assert!([401, 404, 405].contains(&answer.status), "{path} is not described");
        return conforms(&DESCRIPTION["components"]["schemas"]["Error"], &answer.json()).unwrap();
    };
    let response = resolved(&operation["responses"][answer.status.to_string()]);
    assert!(response.is_object(), "{} of {path} is not described: {answer:?}", answer.status);
    for (name, header) in members(&response["headers"]) {
        conforms(&resolved(header)["schema"], &answer.header(name).into()).unwrap();
    }
    let kind = answer.header("content-type").split(';').next().unwrap();
    assert_eq!(response["content"][kind].is_object(), !kind.is_empty(), "{answer:?}");
    if kind == "application/x-ndjson" {
        let line =
            |line: &str| conforms(&response["content"][kind]["schema"], &line.parse().unwrap());
        answer.text.lines().try_for_each(line).unwrap();
    }
    if kind == "application/json" {
        conforms(&response["content"][kind]["schema"], &answer.json()).unwrap();
    }
}

/// JSON Schema as far as the description uses it, and stricter: each field must be described.
fn conforms(schema: &Value, value: &Value) -> Result<(), String> {
    let schema = resolved(schema);
    let parts: Vec<_> = items(&schema["allOf"]).chain([schema]).map(resolved).collect();
    for (keyword, rule) in parts.iter().flat_map(|part| members(part)) {
        let holds = match keyword.as_str() {
            "type" => items(rule).chain([rule]).any(|name| name == type_of(value)),
            "const" => rule == value,
            "enum" => items(rule).any(|it| it == value),
            "oneOf" => items(rule).filter(|it| conforms(it, value).is_ok()).count() == 1,
            "required" => {
                value.is_null() || items(rule).all(|it| value.get(it.as_str().unwrap()).is_some())
            }
            "items" => items(value).try_for_each(|it| conforms(rule, it)).map(|()| true)?,
            "additionalProperties" => members(value).all(|(_, it)| conforms(rule, it).is_ok()),
            "allOf" | "properties" | "description" => true,
            _ => panic!("the keyword {keyword} is not checked"),
        };
        holds.then_some(()).ok_or_else(|| format!("{value} breaks {keyword}: {rule}"))?;
    }
    let described: Vec<_> = parts.iter().filter_map(|part| part.get("properties")).collect();
    for (name, field) in members(value).filter(|_| !described.is_empty()) {
        let schema = described.iter().find_map(|fields| fields.get(name));
        conforms(schema.ok_or(format!("`{name}` is not in openapi.json"))?, field)?;
    }
    Ok(())
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

#[test]
fn the_paths_are_those_of_the_routers() {
    // Only its debug form lists a router's paths. Those of its fallback come after them.
    let paths = |router: axum::Router| -> BTreeSet<String> {
        let text = format!("{router:?}");
        let routes = text.split("fallback_router").next().unwrap().split('"');
        routes.filter(|part| part.starts_with('/')).map(Into::into).collect()
    };
    let store = Store::at("unused");
    let receiver = Receiver::lazy(&store, Limits::default(), || unreachable!());
    let (api, all) = (Api::new(store).recording(receiver), operations("{id}"));
    assert_eq!(paths(api.clone().standalone()), all.iter().map(|it| it.1.clone()).collect());
    let mounted = all.iter().filter(|it| it.2["tags"][0] != "standalone");
    assert_eq!(paths(api.router()), mounted.map(|it| it.1.clone()).collect());
}

#[test]
fn each_path_takes_the_described_method_and_no_other() {
    let site = Site::new();
    site.record("job", "agent:atlas:main");
    let recorder = site.bearer(Scope::Record, &[]);
    for (method, path, operation) in operations("job") {
        let [own, other] = match operation["security"][0]["bearer"][0] == "record" {
            true => [&recorder, &site.admin],
            false => [&site.admin, &recorder],
        };
        if !path.starts_with("/sign-") {
            assert_eq!(
                site.send_unchecked(&method, &path, &[("authorization", other)], b"").status,
                403,
                "{path}"
            );
        }
        let refused = site.call(own, "DELETE", &path).is(405);
        let allowed = refused.header("allow").split(',').filter(|method| *method != "HEAD");
        let described = operations("job").into_iter().filter(|it| it.1 == path).map(|it| it.0);
        assert_eq!(BTreeSet::from_iter(allowed.map(String::from)), described.collect(), "{path}");
        let status = site.call(own, &method, &path).status;
        assert!(status < 400 || ["/sign-in", "/v1/traces"].contains(&&*path), "{path}: {status}");
    }
    assert_eq!(site.get("/api/openapi.json").text, OPENAPI);
}

#[test]
fn the_check_notices_a_missing_a_mistyped_and_an_undescribed_field() {
    let schema = &DESCRIPTION["components"]["schemas"]["Decisions"];
    let passes = |text: &str| conforms(schema, &text.parse().unwrap()).is_ok();
    assert!(passes(r#"{"allowed": 1, "denied": 0}"#));
    assert!(!passes(r#"{"allowed": 1}"#));
    assert!(!passes(r#"{"allowed": 1, "denied": "0"}"#));
    assert!(!passes(r#"{"allowed": 1, "denied": 0, "asked": 0}"#));
}
