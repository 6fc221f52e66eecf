// What outlives a reload. Text is in localStorage, which a key press writes at once; attachments are too large for that.

/** @type {Set<() => void>} */
const watchers = new Set();

function tell() {
	for (const watcher of watchers) watcher();
}
addEventListener("storage", tell);

/**
 * Calls watcher after each change, by this tab or another, until the signal ends.
 * @param {() => void} watcher
 * @param {AbortSignal} [signal]
 */
export function watchStorage(watcher, signal) {
	watchers.add(watcher);
	signal?.addEventListener("abort", () => watchers.delete(watcher));
}

/**
 * Values of one kind, by key. Each is stored apart, so tabs do not overwrite each other's.
 * @template Value
 */
export class Shelf {
	#prefix;

	/** @param {string} kind */
	constructor(kind) {
		this.#prefix = `midturn.${kind}.`;
	}

	/** @returns {Value | undefined} */
	get(key = "") {
		return JSON.parse(localStorage.getItem(this.#prefix + key) ?? "null") ?? undefined;
	}

	/** @param {Value | undefined} value */
	set(value, key = "") {
		try {
			if (value === undefined) localStorage.removeItem(this.#prefix + key);
			else localStorage.setItem(this.#prefix + key, JSON.stringify(value));
		} catch {
			throw new Error("This browser has no room to keep that much text. Shorten it, or attach it as a file.");
		}
		queueMicrotask(tell);
	}

	keys() {
		return Object.keys(localStorage).flatMap((name) => (name.startsWith(this.#prefix) ? [name.slice(this.#prefix.length)] : []));
	}
}

/** @type {Shelf<string>} */
export const token = new Shelf("token");

/** @type {Promise<IDBDatabase> | undefined} */
let database;

/**
 * @template Result
 * @param {IDBTransactionMode} mode
 * @param {(store: IDBObjectStore) => IDBRequest<Result>} act
 * @returns {Promise<Result>}
 */
async function transact(mode, act) {
	database ??= new Promise((resolve, reject) => {
		const opening = indexedDB.open("midturn");
		opening.onupgradeneeded = () => opening.result.createObjectStore("attachments");
		opening.onsuccess = () => resolve(opening.result);
		opening.onerror = () => reject(opening.error);
	});
	const transaction = (await database).transaction("attachments", mode);
	const request = act(transaction.objectStore("attachments"));
	return new Promise((resolve, reject) => {
		transaction.oncomplete = () => resolve(request.result);
		transaction.onabort = () => reject(new Error("This browser has no room to keep the attachment. Free some, and try again."));
	});
}

/** The content of attachments, in base64. */
export const contents = {
	/** @type {(key: string) => Promise<string | undefined>} */
	get: (key) => transact("readonly", (store) => store.get(key)),
	/** @type {(key: string, data: string) => Promise<IDBValidKey>} */
	set: (key, data) => transact("readwrite", (store) => store.put(data, key)),
	/** @type {(key: string) => Promise<undefined>} */
	remove: (key) => transact("readwrite", (store) => store.delete(key)),
};

/** Browsers have randomUUID only on https and loopback. */
export function newId() {
	return Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
