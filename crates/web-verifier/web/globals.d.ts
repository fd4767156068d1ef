// What `src/pack.rs` puts ahead of `verifier.js`.
declare const WASM_BASE64: string;
declare function loadWasm(source: { module_or_path: BufferSource }): Promise<unknown>;
declare function check(zip: Uint8Array, trustedKeys: string): string;
