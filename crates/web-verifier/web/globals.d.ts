// What `src/pack.rs` puts ahead of `verifier.js`.
declare const WASM_BASE64: string;
declare function loadWasm(source: { module_or_path: BufferSource }): Promise<unknown>;
type FieldName = "keys" | "checkpoint" | "policy" | "prompt";
declare function fieldOf(bytes: Uint8Array): FieldName | undefined;
declare const Inputs: new () => Record<FieldName, (name: string | undefined, bytes: Uint8Array) => void>;
declare class Batch {
  constructor(inputs: InstanceType<typeof Inputs>);
  add(name: string, zip: Uint8Array): void;
  addUnreadable(name: string, reason: string): void;
  isOneBundle(): boolean;
  fileOf(row: number): number;
  page(row: number, zip: Uint8Array): string;
  checkpointToKeep(): string | undefined;
  sheet(now: bigint): string;
  overview(): string;
  free(): void;
}
