//! Reads `machine.json`, which people edit, and names the field that is wrong.

use serde_json::Value;

use super::MachineProfile;

#[derive(Debug, thiserror::Error)]
#[error("{}{problem}", if matches!(field.as_str(), "." | "?") { String::new() } else { format!("`{field}`: ") })]
pub struct MachineProfileError {
    field: String,
    problem: String,
}

fn require(holds: bool, field: &str, problem: impl Into<String>) -> Result<(), MachineProfileError> {
    if holds { Ok(()) } else { Err(MachineProfileError { field: field.into(), problem: problem.into() }) }
}

/// No number in the file can be negative.
fn check_signs(value: &Value, field: &str) -> Result<(), MachineProfileError> {
    match value {
        Value::Array(items) => {
            items.iter().enumerate().try_for_each(|(index, item)| check_signs(item, &format!("{field}[{index}]")))
        }
        Value::Object(members) => members
            .iter()
            .try_for_each(|(key, member)| check_signs(member, format!("{field}.{key}").trim_start_matches('.'))),
        _ => require(value.as_f64().is_none_or(|number| number >= 0.0), field, format!("{value} is negative")),
    }
}

fn check_order(sizes: Vec<u64>, field: &str) -> Result<(), MachineProfileError> {
    require(!sizes.is_empty(), field, "the list is empty")?;
    sizes.windows(2).zip(1..).try_for_each(|(pair, index)| {
        let problem = format!("{} follows {}, but sizes must rise", pair[1], pair[0]);
        require(pair[0] < pair[1], &format!("{field}[{index}].bytes"), problem)
    })
}

fn parse<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, MachineProfileError> {
    let mut reader = serde_json::Deserializer::from_str(text);
    let parsed = serde_path_to_error::deserialize(&mut reader)
        .map_err(|error| MachineProfileError { field: error.path().to_string(), problem: error.inner().to_string() })?;
    reader.end().map_err(|error| MachineProfileError { field: ".".into(), problem: error.to_string() })?;
    Ok(parsed)
}

impl MachineProfile {
    pub fn from_json(text: &str) -> Result<Self, MachineProfileError> {
        // Editors on Windows begin a file with this mark.
        let text = text.trim_start_matches('\u{feff}');
        let value: Value = parse(text)?;
        let problem = format!("this trace-analyze reads version {}, and found {}", Self::VERSION, value["version"]);
        require(value["version"] == Self::VERSION, "version", problem)?;
        check_signs(&value, "")?;
        let read: Self = parse(text)?;
        require(read.ranks >= 2, "ranks", "a measurement takes at least 2")?;
        require(
            read.on_host.is_some() || read.between_hosts.is_some(),
            "on_host",
            "this or `between_hosts` must be there",
        )?;
        for (field, link) in [("on_host.sizes", &read.on_host), ("between_hosts.sizes", &read.between_hosts)] {
            link.iter().try_for_each(|link| check_order(link.sizes.iter().map(|size| size.bytes).collect(), field))?;
        }
        for (index, times) in read.collectives.iter().enumerate() {
            check_order(times.sizes.iter().map(|size| size.bytes).collect(), &format!("collectives[{index}].sizes"))?;
        }
        Ok(read)
    }
}
