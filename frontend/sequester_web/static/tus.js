// Resumable uploads by tus 1.0.0. The file is read from disk piece by piece, so its size does not matter.
import { headers } from "./api.js";

const PIECE = 64 * 2 ** 20;
const SILENCE_MS = 60_000;
const TEMPORARY = [0, 409, 423, 429, 502, 503, 504]; // 0 is a broken connection

function request(method, url, extra, signal, body, onSent) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const xhr = new XMLHttpRequest(); // fetch cannot tell how much it has sent
    const abort = () => xhr.abort();
    let watchdog = setTimeout(abort, SILENCE_MS);
    xhr.upload.onprogress = ({ loaded }) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(abort, SILENCE_MS);
      onSent(loaded);
    };
    xhr.onloadend = () => {
      clearTimeout(watchdog);
      signal.removeEventListener("abort", abort);
      if (xhr.status >= 200 && xhr.status < 300) return resolve(xhr);
      const message = xhr.response?.error?.message ?? `The server answered ${xhr.status}. Submit again to go on.`;
      reject(Object.assign(new Error(message), { status: xhr.status }));
    };
    signal.addEventListener("abort", abort);
    xhr.open(method, url);
    xhr.responseType = "json";
    for (const pair of Object.entries({ "Tus-Resumable": "1.0.0", ...headers(), ...extra })) xhr.setRequestHeader(...pair);
    xhr.send(body);
  });
}

/** The same file has the same key, so the server continues its upload, even after the browser was closed. */
function keyOf(file) {
  return `browser:${file.size}:${file.lastModified}:${encodeURIComponent(file.name).slice(0, 140)}`;
}

async function requireReadable(file) {
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error(`${file.name} cannot be read. If it has changed, choose it again. If it is a folder, zip it.`);
  });
}

function pause(seconds, signal) {
  return new Promise((resolve) => {
    setTimeout(resolve, seconds * 1000);
    signal.addEventListener("abort", resolve, { once: true });
  });
}

/** Returns the upload's name. It keeps trying through a lost connection, until `signal` aborts. */
export async function upload(url, file, { signal, onProgress, onTrouble }) {
  const offsetOf = (answer) => Number(answer.getResponseHeader("Upload-Offset"));
  for (let failures = 0; ; failures++) {
    await requireReadable(file);
    try {
      const started = await request("POST", url, { "Upload-Length": file.size, "Upload-Key": keyOf(file) }, signal);
      const location = started.getResponseHeader("Location");
      for (let offset = offsetOf(started); offset < file.size; failures = 0) {
        const extra = { "Upload-Offset": offset, "Content-Type": "application/offset+octet-stream" };
        const piece = file.slice(offset, offset + PIECE);
        offset = offsetOf(await request("PATCH", location, extra, signal, piece, (sent) => onProgress(offset + sent)));
      }
      return location.split("/").pop();
    } catch (error) {
      signal.throwIfAborted();
      if (!TEMPORARY.includes(error.status)) throw error;
      onTrouble(error.status ? error.message : "The connection is lost.");
      await pause(Math.min(2 ** failures, 15), signal);
    }
  }
}
