// Sends a file in parts. It waits out a hub that is away, and after a reload goes on where the same file was left.

import { Refusal, call } from "./api.js";

/** @import { Profile } from "./api.js" */

/**
 * @typedef {{id: string, state: string, offset: number, part_bytes: number, profile: Profile | null}} Upload
 * @typedef {(sentBytes: number, obstacle?: string) => void} Progress
 */

const LONGEST_PAUSE_MS = 8000;

/** @type {(file: File, labels: Record<string, string>, progress: Progress, signal: AbortSignal) => Promise<Profile>} */
export async function transfer(file, labels, progress, signal) {
  const key = `clrlens upload ${JSON.stringify([file.name, file.size, file.lastModified, labels])}`;
  /** @type {Upload | null} */
  let upload = null;

  /** @type {(known: Upload | null) => Promise<Upload>} */
  async function step(known) {
    const id = known?.id ?? localStorage.getItem(key);
    if (!id) return call("POST", "uploads", { name: file.name, size: file.size, labels }, signal);
    if (known?.offset === file.size) return call("POST", `uploads/${id}/finish`, undefined, signal);
    const [offset, size] = known ? [known.offset, known.part_bytes] : [0, 0]; // an empty part asks for the state
    const bytes = await file.slice(offset, offset + size).arrayBuffer();
    return call("PUT", `uploads/${id}?offset=${offset}`, new Blob([bytes]), signal);
  }

  for (let pause = 0; !upload?.profile; ) {
    try {
      signal.throwIfAborted();
      upload = await step(upload);
      localStorage.setItem(key, upload.id);
      progress(upload.offset);
      pause = 0;
    } catch (error) {
      const [id, status] = [localStorage.getItem(key), error instanceof Refusal && error.status];
      if (error instanceof Refusal && error.mayPass && !signal.aborted) {
        progress(upload?.offset ?? 0, error.message);
        pause = Math.min(2 * pause || 500, LONGEST_PAUSE_MS);
        await new Promise((resume) => setTimeout(resume, pause));
        continue;
      }
      if (status !== 401) localStorage.removeItem(key);
      if (signal.aborted && id) call("DELETE", `uploads/${id}`).catch(() => {}); // it expires in any case
      if (status !== 404 || !id) throw error;
      upload = null;
    }
  }
  localStorage.removeItem(key);
  return upload.profile;
}
