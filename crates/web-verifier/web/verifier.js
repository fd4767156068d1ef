// Hands the chosen files to the WebAssembly verifier and shows its answer. It decides nothing.

/** How long typing must pause before everything is verified again, in milliseconds. */
const TYPING_PAUSE = 250;
/** A dropped file that is larger than this is neither keys, a checkpoint nor a policy. */
const MOST_TEXT_BYTES = 1 << 20;

/** @type {(id: string) => HTMLElement} */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const picker = /** @type {HTMLInputElement} */ (element("zip"));
const progress = /** @type {HTMLProgressElement} */ (element("progress"));

const binary = atob(WASM_BASE64);
const wasm = new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
const loaded = loadWasm({ module_or_path: wasm });

/** @type {File[]} */
let zips = [];
/** @type {Batch | undefined} */
let batch;
let latestRequest = 0;

/** @type {(file: File) => Promise<Uint8Array>} */
const bytesOf = async (file) => new Uint8Array(await file.arrayBuffer());
/** @type {(file: File) => string} */
const nameOf = (file) => file.name.replace(/\p{C}/gu, "\ufffd");
/** @type {(error: unknown) => string} */
const explain = (error) =>
  error instanceof DOMException ? `${error} Choose the file again; a folder must be zipped.` : `${error}`;

/** A text box with a file chooser. Chosen files count, byte for byte, until the text is edited. */
class Field {
  /** @type {File[]} */
  files = [];

  /** @param {FieldName} name */
  constructor(name) {
    this.name = name;
    this.box = /** @type {HTMLTextAreaElement} */ (element(name));
    this.picker = /** @type {HTMLInputElement} */ (this.box.nextElementSibling);
    this.picker.addEventListener("change", () => {
      if (!this.picker.files?.length) return;
      this.take([...this.picker.files]);
      verify();
    });
    // So that choosing the same file again reads it again.
    this.picker.addEventListener("click", () => {
      this.picker.value = "";
    });
    this.box.addEventListener("input", () => {
      this.files = [];
      this.picker.value = "";
      verify(TYPING_PAUSE);
    });
  }

  /** @type {(files: File[]) => Promise<void>} */
  async take(files) {
    this.files = files;
    const texts = await Promise.all(
      files.map((file) =>
        file
          .slice(0, MOST_TEXT_BYTES)
          .text()
          .catch(() => ""),
      ),
    );
    if (files === this.files) this.box.value = texts.join("\n");
  }

  /** @type {(inputs: InstanceType<typeof Inputs>) => Promise<void>} */
  async addTo(inputs) {
    const [files, typed] = [this.files, this.box.value];
    for (const file of files) inputs[this.name](file.name, await bytesOf(file));
    if (!files.length && typed.trim()) inputs[this.name](undefined, new TextEncoder().encode(typed));
  }
}

const fields = /** @type {const} */ (["keys", "checkpoint", "policy", "prompt"]).map((name) => new Field(name));

/**
 * Tells a screen reader, and shows the text unless it is on show elsewhere.
 * @type {(text: string, isShownElsewhere?: boolean) => void}
 */
function say(text, isShownElsewhere = false) {
  element("status").textContent = text;
  element("status").classList.toggle("spoken", isShownElsewhere);
}

/**
 * An earlier verdict must never stand beside another file or key. This gives the test of whether
 * any later request has begun, after which nothing may be shown.
 * @type {(status: string) => () => boolean}
 */
function withdraw(status) {
  const number = ++latestRequest;
  for (const id of ["sheet", "overview", "result"]) element(id).replaceChildren();
  batch?.free();
  batch = undefined;
  progress.hidden = true;
  say(status);
  return () => number === latestRequest;
}

/** @type {(pause?: number) => Promise<void>} */
async function verify(pause = 30) {
  const isLatest = withdraw(zips.length ? "Verifying…" : "");
  try {
    // The pause also lets the browser draw the status before the work holds it up.
    await Promise.all([loaded, new Promise((resume) => setTimeout(resume, pause))]);
    const inputs = new Inputs();
    for (const field of fields) await field.addTo(inputs);
    if (!isLatest() || !zips.length) return;
    batch = new Batch(inputs);
    for (const [done, file] of zips.entries()) {
      Object.assign(progress, { hidden: zips.length === 1, max: zips.length, value: done });
      const zip = await bytesOf(file).catch(explain);
      if (!isLatest()) return;
      if (typeof zip === "string") batch.addUnreadable(file.name, zip);
      else batch.add(file.name, zip);
      if (done === zips.length - 1) show(batch, zip);
    }
  } catch (error) {
    if (isLatest()) withdraw(`Not verified. ${explain(error)}`);
  }
}

/** @type {(checked: Batch, lastZip: Uint8Array | string) => void} */
function show(checked, lastZip) {
  progress.hidden = true;
  element("sheet").innerHTML = checked.sheet(BigInt(Date.now()));
  const checkpoint = checked.checkpointToKeep();
  if (checkpoint) element("keep").setAttribute("href", URL.createObjectURL(new Blob([checkpoint])));
  if (checked.isOneBundle() && typeof lastZip !== "string") showJob(checked.page(0, lastZip));
  else element("overview").innerHTML = checked.overview();
  say(element("overall").textContent ?? "", true);
  // Someone who is typing must keep the field in sight.
  if (!(document.activeElement instanceof HTMLTextAreaElement)) element("overall").scrollIntoView({ block: "nearest" });
}

/** @type {(html: string) => void} */
function showJob(html) {
  element("result").innerHTML = html;
  // The sheet says both, without the advice that is meant for the command line.
  for (const part of element("result").querySelectorAll("#verdict .findings, main > footer")) part.remove();
}

/** @type {(row: number) => Promise<void>} */
async function openJob(row) {
  const checked = batch;
  if (!checked) return;
  try {
    const zip = await bytesOf(zips[checked.fileOf(row)]);
    if (checked !== batch) return;
    showJob(checked.page(row, zip));
  } catch (error) {
    if (checked === batch) element("result").textContent = `This job cannot be shown. ${explain(error)}`;
  }
  element("result").focus();
  element("result").scrollIntoView();
}

/** @type {(files: File[]) => void} */
function takeZips(files) {
  if (!files.length) return;
  zips = files;
  element("chosen").textContent = zips.length === 1 ? nameOf(zips[0]) : `${zips.length} files`;
  picker.value = "";
}

/**
 * Where a dropped file belongs: in the field that it fell on, or else by what it holds. Whatever is
 * not known is verified as a zip, and so fails.
 * @type {(file: File, fellOn: string | undefined) => Promise<string | undefined>}
 */
async function placeOf(file, fellOn) {
  if (fellOn === "prompt") return fellOn;
  if (/\.zip$/i.test(file.name) || file.size > MOST_TEXT_BYTES) return undefined;
  await loaded;
  // A policy with a mistake must be told as that, and not as a broken zip.
  const byName = /\.json5$/i.test(file.name) ? "policy" : undefined;
  return (await bytesOf(file).then(fieldOf, () => undefined)) ?? fellOn ?? byName;
}

/** @type {(files: File[], fellOn: string | undefined) => Promise<void>} */
async function takeDropped(files, fellOn) {
  withdraw("Verifying…");
  const places = await Promise.all(files.map((file) => placeOf(file, fellOn)));
  for (const field of fields) {
    const own = files.filter((_, index) => places[index] === field.name);
    if (!own.length) continue;
    field.picker.value = "";
    field.take(own);
  }
  takeZips(files.filter((_, index) => !places[index]));
  verify();
}

picker.addEventListener("change", () => {
  takeZips([...(picker.files ?? [])]);
  verify();
});
element("print").addEventListener("click", () => print());
element("overview").addEventListener("click", ({ target }) => {
  if (target instanceof HTMLButtonElement) openJob(Number(target.value));
});
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  const field = event.target instanceof Element ? event.target.closest("[data-field]") : null;
  takeDropped([...event.dataTransfer.files], field?.getAttribute("data-field") ?? undefined);
});
