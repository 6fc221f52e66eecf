// What has been typed and attached for each session, and is yet to be sent.

/** @import { Input, NewInput } from "../api.js" */
/** @typedef {{key: string, name: string, mimeType: string, size: number, isImage: boolean}} Attachment */
/** @typedef {{text: string, attachments: Attachment[]}} Draft */

import { contents, newId, Shelf } from "./storage.js";

/** In base64 they fill most of a request's 32 MiB. */
const mostAttachedBytes = 20 << 20;
const mostAttachments = 100;
const imageTypes = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** @type {Shelf<Draft>} */
const drafts = new Shelf("draft");

/** @param {Draft} draft */
export function isEmpty(draft) {
	return draft.text.trim() === "" && draft.attachments.length === 0;
}

/** @type {(id: string) => Draft} */
export const draftOf = (id) => drafts.get(id) ?? { text: "", attachments: [] };

/**
 * @param {string} id
 * @param {Partial<Draft>} change
 */
export function changeDraft(id, change) {
	const draft = { ...draftOf(id), ...change };
	drafts.set(draft.text || draft.attachments.length > 0 ? draft : undefined, id);
}

/**
 * Adds to a draft, and replaces nothing.
 * @param {string} id
 * @param {Draft} more
 */
export function addToDraft(id, more) {
	const { text, attachments } = draftOf(id);
	changeDraft(id, { text: [text, more.text].filter(Boolean).join("\n\n"), attachments: [...attachments, ...more.attachments] });
}

/**
 * @param {string} id
 * @param {File} file
 */
export async function attach(id, file) {
	const { attachments } = draftOf(id);
	if (attachments.length >= mostAttachments || attachments.reduce((sum, { size }) => sum + size, file.size) > mostAttachedBytes) {
		throw new Error(`${file.name} is not attached: a message holds 20 MB in at most ${mostAttachments} files.`);
	}
	/** @type {string} */
	const url = await new Promise((resolve, reject) => {
		const reader = new FileReader();
		reader.onload = () => resolve(String(reader.result));
		reader.onerror = () => reject(new Error(`${file.name} cannot be read. If it is a folder, attach its files.`));
		reader.readAsDataURL(file);
	});
	// The server tells a file's type from its content, where a browser goes by the name and takes TypeScript for a video.
	const isImage = imageTypes.includes(file.type);
	const attachment = await keep({ name: file.name, mimeType: isImage ? file.type : "", data: url.slice(url.indexOf(",") + 1) }, isImage);
	addToDraft(id, { text: "", attachments: [attachment] });
}

/**
 * @param {string} id
 * @param {Attachment} attachment
 */
export function detach(id, attachment) {
	changeDraft(id, { attachments: draftOf(id).attachments.filter(({ key }) => key !== attachment.key) });
	return contents.remove(attachment.key);
}

/**
 * @param {{name?: string, mimeType?: string, data: string}} file
 * @param {boolean} isImage
 * @returns {Promise<Attachment>}
 */
async function keep({ name, mimeType = "", data }, isImage) {
	const key = newId();
	await contents.set(key, data);
	return { key, name: name ?? (isImage ? "image" : "file"), mimeType, size: Math.floor(data.length * 0.75), isImage };
}

/**
 * Frees the attachments of a draft that is no longer needed.
 * @param {Draft} draft
 */
export function discard(draft) {
	return Promise.all(draft.attachments.map(({ key }) => contents.remove(key)));
}

/**
 * @param {Input} input one that was handed back
 * @returns {Promise<Draft>}
 */
export async function fromInput({ text, typed, images = [], files = [] }) {
	const attachments = await Promise.all([...images.map((image) => keep(image, true)), ...files.map((file) => keep(file, false))]);
	return { text: typed ?? text, attachments };
}

/**
 * Returns nothing if the browser has thrown an attachment away.
 * @param {Draft} draft
 * @returns {Promise<NewInput | undefined>}
 */
export async function toInput({ text, attachments }) {
	const images = [];
	const files = [];
	for (const { key, name, mimeType, isImage } of attachments) {
		const data = await contents.get(key);
		if (data === undefined) return undefined;
		if (isImage) images.push({ mimeType, data });
		else files.push({ name, mimeType: mimeType || undefined, data });
	}
	return { message: text, images, files };
}

/** @type {Shelf<string>} */
const fields = new Shelf("field");

/** @type {Set<string>} */
const inUse = new Set();

/** Keeps the text of a field that belongs to an ask or a waiting input, through a reload and past the end of that. */
export class KeptField {
	#key;

	/**
	 * @param {HTMLTextAreaElement} field
	 * @param {string} sessionId
	 * @param {string} ownerId that of the call or the input
	 */
	constructor(field, sessionId, ownerId) {
		this.#key = `${sessionId} ${ownerId}`;
		field.value = fields.get(this.#key) ?? field.value;
		field.addEventListener("input", () => fields.set(field.value || undefined, this.#key));
	}

	/**
	 * Leaves the text where it is while use runs, and forgets it if that reports that it is done with.
	 * @param {() => Promise<boolean>} use
	 */
	async during(use) {
		inUse.add(this.#key);
		try {
			if (await use()) fields.set(undefined, this.#key);
		} finally {
			inUse.delete(this.#key);
		}
	}
}

/**
 * Moves what was typed into the fields of a session's asks and inputs that are gone to its draft. Reports whether there was any.
 * @param {string} id
 * @param {(ownerId: string) => boolean} isThere
 */
export function rescueFields(id, isThere) {
	const lost = fields.keys().filter((key) => key.startsWith(`${id} `) && !inUse.has(key) && !isThere(key.slice(id.length + 1)));
	for (const key of lost) {
		addToDraft(id, { text: fields.get(key) ?? "", attachments: [] });
		fields.set(undefined, key);
	}
	return lost.length > 0;
}

/** Returns the sessions for which something has been typed or attached. */
export function sessionsWithTyping() {
	return new Set([...drafts.keys(), ...fields.keys().map((key) => key.slice(0, key.indexOf(" ")))]);
}

/**
 * Moves all that was typed for one session to the editor of another. Reports whether there was any.
 * @param {string} from
 * @param {string} to
 */
export function moveTyping(from, to) {
	rescueFields(from, () => false);
	const draft = drafts.get(from);
	if (!draft) return false;
	addToDraft(to, draft);
	drafts.set(undefined, from);
	return true;
}
