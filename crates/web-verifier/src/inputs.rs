//! What the auditor brings: keys, checkpoints, a policy and a text to confirm.

use evidence_policy::Policy;
use evidence_verify::{Digest, Exhibit, Trust, Verifier};
use wasm_bindgen::prelude::wasm_bindgen;

/// The options of a check. Each takes a file's name, or none for typed text, and its bytes. A
/// mistake in one is an error, so that it cannot lead to a PASS that has checked less than it seems.
#[wasm_bindgen]
#[derive(Debug, Default)]
pub struct Inputs {
    pub(crate) verifier: Verifier,
    pub(crate) policy: Option<(Given, Policy)>,
    pub(crate) exhibit: Option<(Given, Exhibit)>,
}

/// A file, or typed text, as a printed sheet names it.
#[derive(Debug, Clone)]
pub(crate) struct Given {
    pub(crate) name: String,
    /// `None` if it could not be read.
    pub(crate) digest: Option<Digest>,
}

impl Given {
    pub(crate) fn new(name: Option<String>, bytes: &[u8]) -> Self {
        Self { name: name.unwrap_or("typed or pasted".into()), digest: Some(Digest::of(bytes)) }
    }
}

#[wasm_bindgen]
impl Inputs {
    /// With nothing given.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Trusts the keys of a [trust file](Trust).
    pub fn keys(&mut self, _name: Option<String>, bytes: &[u8]) -> Result<(), String> {
        let trust = Trust::from_bytes(bytes).map_err(|error| unusable("trust file", error))?;
        self.verifier.trust.get_or_insert_default().merge(trust);
        Ok(())
    }

    /// Takes checkpoints that were kept from before and consistency proofs, one after another.
    pub fn checkpoint(&mut self, _name: Option<String>, bytes: &[u8]) -> Result<(), String> {
        let text =
            str::from_utf8(bytes).map_err(|_| unusable("checkpoint", "it is not UTF-8 text"))?;
        let anchors = &mut self.verifier.anchors;
        for part in parts(text) {
            match part.parse() {
                Ok(proof) => anchors.consistency_proofs.push(proof),
                Err(_) => anchors
                    .checkpoints
                    .push(part.parse().map_err(|error| unusable("checkpoint", error))?),
            }
        }
        Ok(())
    }

    /// Takes a policy.
    pub fn policy(&mut self, name: Option<String>, bytes: &[u8]) -> Result<(), String> {
        let policy = Policy::from_bytes(bytes).map_err(|error| unusable("policy", error))?;
        let earlier = self.policy.replace((Given::new(name, bytes), policy));
        earlier.map_or(Ok(()), |_| Err("Give one policy at a time.".to_owned()))
    }

    /// Takes a prompt, a reply or a file to be confirmed.
    pub fn prompt(&mut self, name: Option<String>, bytes: &[u8]) -> Result<(), String> {
        let exhibit = Exhibit::read(bytes).map_err(|error| unusable("text to confirm", error))?;
        let earlier = self.exhibit.replace((Given::new(name, bytes), exhibit));
        earlier.map_or(Ok(()), |_| Err("Confirm one text at a time.".to_owned()))
    }
}

/// Cuts pasted text before each proof, which starts with `old`, and before each checkpoint, whose
/// second line is its size. There is always one part.
fn parts(text: &str) -> Vec<String> {
    let is_size = |line: &&str| line.trim().parse::<u64>().is_ok();
    let (mut parts, mut part) = (Vec::new(), String::new());
    let mut lines = text.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        if (line.starts_with("old ") || lines.peek().is_some_and(is_size))
            && !part.trim().is_empty()
        {
            parts.push(std::mem::take(&mut part));
        }
        part += line;
    }
    parts.push(part);
    parts
}

fn unusable(what: &str, error: impl std::fmt::Display) -> String {
    format!("The {what} cannot be used: {}.", evidence_verify::printable(&error.to_string()))
}

/// Which of the [`Inputs`] a dropped file is meant as, if it can be read as one.
#[wasm_bindgen(js_name = fieldOf)]
pub fn field_of(bytes: &[u8]) -> Option<String> {
    let fields = [
        ("keys", Trust::from_bytes(bytes).is_ok()),
        ("checkpoint", Inputs::new().checkpoint(None, bytes).is_ok()),
        ("policy", Policy::from_bytes(bytes).is_ok()),
    ];
    fields.into_iter().find_map(|(field, fits)| fits.then(|| field.to_owned()))
}
