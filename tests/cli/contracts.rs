//! Checks against the descriptions that others publish, which `.ci/contracts` installs.

use serde_json::Value;

use crate::support::project;

/// `None` where it is not installed, which CI does not accept.
fn published(name: &str) -> Option<Value> {
    let bytes = std::fs::read(project("target/contracts").join(name)).ok();
    assert!(bytes.is_some() || std::env::var_os("CI").is_none(), "CI needs {name}; run .ci/contracts");
    bytes.map(|bytes| serde_json::from_slice(&bytes).unwrap())
}

fn validate(schema: Value, instance: &Value) -> Result<(), String> {
    let (mut compiled, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.enable_format_assertions();
    compiler.add_resource("schema.json", schema).unwrap();
    let index = compiler.compile("schema.json", &mut compiled).unwrap();
    compiled.validate(instance, index).map_err(|error| format!("{error:#}"))
}

pub fn assert_sarif(log: &Value) {
    let Some(mut schema) = published("sarif-2.1.0-rtm.5.json") else { return };
    // This pattern has a stray bracket, and no log of ours names a language.
    for owner in ["run", "toolComponent"] {
        schema["definitions"][owner]["properties"]["language"].as_object_mut().unwrap().remove("pattern");
    }
    validate(schema, log).unwrap();
}

/// An OpenAPI description of GitHub's REST API.
pub struct OpenApi(Value);

impl OpenApi {
    /// Of github.com and of GitHub Enterprise Server.
    pub fn all() -> Vec<Self> {
        ["api.github.com.json", "ghes-3.17.json"].into_iter().filter_map(published).map(Self).collect()
    }

    fn resolved<'a>(&'a self, value: &'a Value) -> &'a Value {
        value["$ref"].as_str().map_or(value, |reference| self.0.pointer(&reference[1..]).unwrap())
    }

    /// Stricter than the description, in that it takes no parameter or field that is not described.
    pub fn check(&self, method: &str, address: &str, body: &Value) -> Result<(), String> {
        let (path, query) = address.split_once('?').unwrap_or((address, ""));
        let fits = |template: &str| {
            let mut pairs = template.split('/').zip(path.split('/'));
            template.split('/').count() == path.split('/').count()
                && pairs.all(|(wanted, given)| wanted == given || wanted.starts_with('{'))
        };
        let paths = self.0["paths"].as_object().unwrap().iter().filter(|(template, _)| fits(template));
        let (_, item) =
            paths.min_by_key(|(template, _)| template.matches('{').count()).ok_or("no such path")?;
        let operation = item.get(method.to_lowercase()).ok_or("no such method")?;
        let declared = operation["parameters"].as_array().into_iter().flatten().map(|it| self.resolved(it));
        for (name, _) in query.split('&').filter_map(|pair| pair.split_once('=')) {
            let is_it = |parameter: &&Value| parameter["in"] == "query" && parameter["name"] == name;
            declared.clone().find(is_it).ok_or(format!("no parameter {name}"))?;
        }
        let mut schema =
            self.resolved(&operation["requestBody"]["content"]["application/json"]["schema"]).clone();
        if schema.is_null() {
            return body.is_null().then_some(()).ok_or("takes no body".to_owned());
        }
        close(&mut schema);
        validate(schema, body)
    }
}

fn close(schema: &mut Value) {
    if let Some(items) = schema.get_mut("items") {
        close(items);
    }
    if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) {
        properties.values_mut().for_each(close);
        schema["additionalProperties"] = false.into();
    }
}
