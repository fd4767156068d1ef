// What `src/pack.rs` puts ahead of `verifier.js`.
declare const WASM_BASE64: string;
declare function loadWasm(source: { module_or_path: BufferSource }): Promise<unknown>;
declare class Batch {
  constructor(trustFile?: Uint8Array);
  page(zip: Uint8Array): string;
  add(name: string, zip: Uint8Array): void;
  addUnreadable(name: string, reason: string): void;
  overview(): string;
  free(): void;
}
