// Hands the chosen files to the WebAssembly verifier and shows its answer. It decides nothing.

/** @type {(id: string) => HTMLElement} */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const picker = /** @type {HTMLInputElement} */ (element("zip"));
const trustPicker = /** @type {HTMLInputElement} */ (element("trust-file"));
const keys = /** @type {HTMLTextAreaElement} */ (element("keys"));

const binary = atob(WASM_BASE64);
const wasm = new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
const loaded = loadWasm({ module_or_path: wasm });

/** @type {File[]} */
let bundles = [];
/**
 * The chosen trust file counts, byte for byte, until its text is edited.
 * @type {File | undefined}
 */
let trustFile;
let latestRequest = 0;

/** @type {(file: File) => Promise<Uint8Array>} */
const bytesOf = async (file) => new Uint8Array(await file.arrayBuffer());
/** @type {(file: File) => string} */
const nameOf = (file) => file.name.replace(/\p{C}/gu, "\ufffd");
/** @type {(error: unknown) => string} */
const explain = (error) =>
  error instanceof DOMException ? `${error} Choose the file again; a folder must be zipped.` : `${error}`;

/**
 * Runs `work` with the keys as they are now. It must show nothing once a later request has begun.
 * @param {(batch: Batch, isLatest: () => boolean) => Promise<void>} work
 * @returns {Promise<void>}
 */
async function request(work) {
  const number = ++latestRequest;
  const isLatest = () => number === latestRequest;
  // An earlier verdict must never stand beside another file or key.
  element("result").replaceChildren();
  delete element("result").dataset.name;
  element("status").textContent = "Verifying…";
  try {
    await loaded;
    const typed = keys.value.trim() ? new TextEncoder().encode(keys.value) : undefined;
    const batch = new Batch(trustFile ? await bytesOf(trustFile) : typed);
    await work(batch, isLatest).finally(() => batch.free());
    if (isLatest()) element("status").textContent = "";
  } catch (error) {
    if (isLatest()) element("status").textContent = `Not verified. ${explain(error)}`;
  }
}

/** @type {(file: File) => Promise<void>} */
const showOne = (file) =>
  request(async (batch, isLatest) => {
    const zip = await bytesOf(file);
    if (!isLatest()) return;
    element("result").innerHTML = batch.page(zip);
    if (bundles.length === 1) return;
    element("result").dataset.name = nameOf(file);
    element("result").scrollIntoView();
  });

/** @type {() => Promise<void>} */
const showAll = () =>
  request(async (batch, isLatest) => {
    for (const [done, file] of bundles.entries()) {
      const zip = await bytesOf(file).catch(explain);
      if (!isLatest()) return;
      if (typeof zip === "string") batch.addUnreadable(file.name, zip);
      else batch.add(file.name, zip);
      element("status").textContent = `Verifying… ${done + 1} of ${bundles.length}`;
    }
    element("overview").innerHTML = batch.overview();
  });

/** @returns {void} */
function verify() {
  element("overview").replaceChildren();
  if (bundles.length === 1) showOne(bundles[0]);
  else if (bundles.length > 1) showAll();
}

/** @type {(files: FileList | null | undefined) => void} */
function choose(files) {
  if (!files?.length) return;
  bundles = [...files];
  element("chosen").textContent = bundles.length === 1 ? nameOf(bundles[0]) : `${bundles.length} files`;
  // So that choosing the same file again reads it again.
  picker.value = "";
  verify();
}

picker.addEventListener("change", () => choose(picker.files));
trustPicker.addEventListener("change", async () => {
  const file = trustPicker.files?.[0];
  if (!file) return;
  trustFile = file;
  verify();
  const text = await file.text().catch(() => "");
  if (file === trustFile) keys.value = text;
});
trustPicker.addEventListener("click", () => {
  trustPicker.value = "";
});
keys.addEventListener("input", () => {
  trustFile = undefined;
  trustPicker.value = "";
  verify();
});
element("overview").addEventListener("click", ({ target }) => {
  if (target instanceof HTMLButtonElement) showOne(bundles[Number(target.value)]);
});
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  choose(event.dataTransfer.files);
});
