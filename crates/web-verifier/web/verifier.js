// Hands the chosen zip to the WebAssembly verifier and shows its answer. It decides nothing.

/** @type {(id: string) => HTMLElement} */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const picker = /** @type {HTMLInputElement} */ (element("zip"));
const keys = /** @type {HTMLInputElement} */ (element("keys"));

const binary = atob(WASM_BASE64);
const wasm = new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
const loaded = loadWasm({ module_or_path: wasm });

/** @type {File | undefined} */
let bundle;
let latestRequest = 0;

/** @returns {Promise<void>} */
async function verify() {
  if (!bundle) return;
  const request = ++latestRequest;
  // An earlier verdict must never stand beside another file or key.
  element("result").replaceChildren();
  element("chosen").textContent = bundle.name.replace(/\p{C}/gu, "\ufffd");
  element("status").textContent = "Verifying…";
  try {
    const [bytes] = await Promise.all([bundle.arrayBuffer(), loaded]);
    if (request !== latestRequest) return;
    element("result").innerHTML = check(new Uint8Array(bytes), keys.value);
    element("status").textContent = "";
  } catch (error) {
    if (request !== latestRequest) return;
    const advice = error instanceof DOMException ? " Choose the zip again; a folder must be zipped." : "";
    element("status").textContent = `Not verified. ${error}${advice}`;
  }
}

/** @type {(files: FileList | null | undefined) => void} */
function choose(files) {
  if (!files?.length) return;
  bundle = files[0];
  // So that choosing the same file again reads it again.
  picker.value = "";
  verify();
}

picker.addEventListener("change", () => choose(picker.files));
keys.addEventListener("input", verify);
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  choose(event.dataTransfer.files);
});
