//! Verifies a bundle, and lists the tools that its job ran.
//!
//! ```text
//! cargo run -p evidence-verify --example verify -- BUNDLE [KEYID]...
//! ```

use std::collections::BTreeSet;
use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

use evidence_verify::{Body, KeyId, Source, Verifier, printable};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let bundle = arguments.next().ok_or("usage: verify BUNDLE [KEYID]...")?;
    let keys = arguments.map(|id| KeyId::from_user_input(&id)).collect::<Result<Vec<_>, _>>()?;
    let trust = (!keys.is_empty()).then(|| keys.into_iter().collect());
    let verifier = Verifier { trust, ..Verifier::default() };

    let mut tools = BTreeSet::new();
    let verdict = verifier.verify_with(Source::Path(Path::new(&bundle)), |event| {
        if let Body::ToolCall(call) = event.body() {
            tools.extend(call.name().map(|name| printable(&name).into_owned()));
        }
    });

    println!("{verdict}");
    if !verdict.passed() {
        verdict.findings().iter().for_each(|finding| println!("  {finding}"));
        return Ok(ExitCode::FAILURE);
    }
    // Only now are the events more than claims.
    println!("Tools run: {tools:?}");
    Ok(ExitCode::SUCCESS)
}
