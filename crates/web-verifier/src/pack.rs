//! Packs this crate's WebAssembly, its bindings and `web/` into one HTML file.

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use evidence_page::Shell;
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let [_, wasm, out] = &std::env::args_os().collect::<Vec<_>>()[..] else {
        bail!("usage: pack-web-verifier MODULE.wasm PAGE.html");
    };
    let mut bindings = Bindgen::new()
        .input_path(wasm)
        .web(true)?
        .omit_default_module_path(true)
        .remove_name_section(true)
        .generate_output()?;
    let module = BASE64_STANDARD.encode(bindings.wasm_mut().emit_wasm());
    // Our script goes in a block of its own, where its names cannot clash with the bindings'.
    let script = format!(
        "{}\nconst loadWasm = __wbg_init;\nconst WASM_BASE64 = \"{module}\";\n{{\n{}}}",
        bindings.js(),
        include_str!("../web/verifier.js"),
    );
    let shell = Shell { style: include_str!("../web/verifier.css"), script: Some(&script) };
    let page = shell.around("Verification of evidence", include_str!("../web/verifier.html"));
    std::fs::write(out, page).with_context(|| format!("cannot write {}", out.display()))
}
