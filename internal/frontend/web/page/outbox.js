// Inputs on their way to the server, or back from it. Each is stored before its request, and tried until the server has
// answered. The server knows an input by its id, so a second try, also by another tab, changes nothing.
// No request can be called back once it has left. So a text returns to the editor only when the server will refuse its id.

/** @import { Behavior, Input, Inputs, Receipt } from "../api.js" */
/** @import { Draft } from "./drafts.js" */

/**
 * @typedef {object} Parcel
 * @property {string} inputId
 * @property {string} sessionId
 * @property {number} order
 * @property {Draft} [draft] if it was written here
 * @property {Behavior} [behavior]
 * @property {string} [backTo] the session in whose editor it is wanted, if it is being taken back
 * @property {string} [notSent] why it is being taken back, if the user has not asked for that
 * @property {string} [trouble] why the last try got no answer
 */

import { addToDraft, changeDraft, discard, draftOf, fromInput, toInput } from "./drafts.js";
import { call, command, Failed, Refused, refusedAs, retryAfter, sessionPath } from "./http.js";
import { messageOf, tell } from "./notices.js";
import { newId, Shelf, token } from "./storage.js";
import { nap } from "./wake.js";

/** @type {Shelf<Parcel>} */
const parcels = new Shelf("outbox");

/** The lines that this tab is working through. */
const flushing = new Set();

/** @type {(parcel: Parcel, receipt: Receipt) => void} */
let confirmed = () => {};

/** @param {typeof confirmed} listener */
export function onConfirmed(listener) {
	confirmed = listener;
}

/** @param {Pick<Parcel, "sessionId" | "inputId">} parcel */
const keyOf = ({ sessionId, inputId }) => `${sessionId} ${inputId}`;

function all() {
	return parcels
		.keys()
		.flatMap((key) => parcels.get(key) ?? [])
		.sort((a, b) => a.order - b.order);
}

/** @param {string} id */
export function parcelsOf(id) {
	return all().filter((parcel) => parcel.sessionId === id);
}

/**
 * Puts a parcel at the end of its line.
 * @param {Omit<Parcel, "order">} parcel
 */
function add(parcel) {
	parcels.set({ ...parcels.get(keyOf(parcel)), ...parcel, order: (all().at(-1)?.order ?? 0) + 1 }, keyOf(parcel));
}

/**
 * Sends a session's draft. With no behavior, a session that has become busy refuses it, and it comes back.
 * @param {string} sessionId
 * @param {Behavior} [behavior]
 */
export function sendDraft(sessionId, behavior) {
	add({ sessionId, inputId: newId(), draft: draftOf(sessionId), behavior });
	changeDraft(sessionId, { text: "", attachments: [] });
	flush();
}

/**
 * Has an input go to an editor at the next flush, unless it has been delivered by then.
 * @param {string} sessionId
 * @param {string} inputId
 * @param {string} backTo
 */
export function wantBack(sessionId, inputId, backTo) {
	add({ sessionId, inputId, backTo, trouble: undefined });
}

/**
 * Puts inputs that the server has handed back in an editor.
 * @param {string} sessionId
 * @param {Input[]} inputs
 */
export async function receive(sessionId, inputs) {
	for (const input of inputs) {
		const parcel = { sessionId: input.sessionId ?? sessionId, inputId: input.inputId };
		await end(parcel, sessionId, input.fromAgent ? undefined : await fromInput(input));
	}
}

/**
 * Puts the inputs of a deleted session in its editor. They can never be asked for again, so no flush may see their parcels.
 * @param {string} sessionId
 * @param {Input[]} inputs
 */
export async function inherit(sessionId, inputs) {
	for (const input of inputs.filter(({ fromAgent }) => !fromAgent)) {
		const back = await fromInput(input);
		const parcel = { sessionId: input.sessionId ?? sessionId, inputId: input.inputId };
		add(parcel);
		await end(parcel, sessionId, back);
	}
}

/**
 * Removes a parcel, and gives an editor what came back. Of two answers for one parcel only the first counts.
 * @param {Pick<Parcel, "sessionId" | "inputId">} parcel
 * @param {string} editor
 * @param {Draft} [back]
 */
async function end(parcel, editor, back) {
	const stored = parcels.get(keyOf(parcel));
	if (stored && back) addToDraft(editor, back);
	parcels.set(undefined, keyOf(parcel));
	const unused = stored ? stored.draft : back;
	if (unused) await discard(unused);
}

/**
 * Ends a parcel with its own draft.
 * @param {Pick<Parcel, "sessionId" | "inputId">} parcel
 * @param {string} editor
 */
export function unsend(parcel, editor) {
	const stored = parcels.get(keyOf(parcel));
	if (stored?.draft) addToDraft(editor, stored.draft);
	parcels.set(undefined, keyOf(parcel));
	if (stored?.notSent) tell(stored.notSent, "error");
}

/**
 * A session has a line for each direction, so that taking an input back can overtake its sending.
 * @param {Parcel} parcel
 */
const lineOf = ({ sessionId, backTo }) => `${sessionId} ${backTo ? "back" : "there"}`;

/** Works through each line of parcels in order. */
export function flush() {
	for (const line of new Set(all().map(lineOf))) void flushLine(line);
}

/** @param {string} line */
async function flushLine(line) {
	if (flushing.has(line)) return;
	flushing.add(line);
	const first = () => all().find((parcel) => lineOf(parcel) === line);
	try {
		for (let parcel = first(); parcel && token.get(); parcel = first()) {
			try {
				await (parcel.backTo ? takeBack(parcel, parcel.backTo) : send(parcel));
			} catch (error) {
				const stored = parcels.get(keyOf(parcel));
				if (!stored || lineOf(stored) !== line) continue;
				parcels.set({ ...stored, trouble: messageOf(error) }, keyOf(parcel));
				await nap(retryAfter);
			}
		}
	} finally {
		flushing.delete(line);
	}
}

/** @param {Parcel} parcel */
async function send(parcel) {
	const { sessionId, inputId, behavior, draft } = parcel;
	const content = draft && (await toInput(draft));
	if (!content) return refused(parcel, new Error("The browser has thrown an attachment away: attach it again."));
	try {
		/** @type {Receipt} */
		const receipt = await call("POST", sessionPath(sessionId, "inputs"), { ...content, inputId, behavior, source: "web" });
		confirmed(parcel, receipt);
		if (!parcels.get(keyOf(parcel))?.backTo) await end(parcel, sessionId);
	} catch (error) {
		if (!isFinal(error) && !(error instanceof Failed)) throw error;
		await refused(parcel, error);
	}
}

/**
 * A refusal may be of a second try whose first has arrived, or is yet to. So only the server can say whether the text is still ours.
 * @param {Parcel} parcel
 * @param {Error} refusal
 */
async function refused(parcel, refusal) {
	const known = await lookUp(parcel);
	const stored = parcels.get(keyOf(parcel));
	if (!stored || stored.backTo) return;
	if (known && !neverCame(known)) return end(parcel, parcel.sessionId);
	add({ ...stored, backTo: parcel.sessionId, notSent: explain(refusal), trouble: undefined });
	flush();
}

/** @param {Error} refusal */
function explain(refusal) {
	if (refusedAs(refusal, "not_found")) return "Not sent: that session is gone. Your text will be in the editor of the next one that you open.";
	if (refusedAs(refusal, "busy")) return "Not sent: the agent has begun to work. Choose when it should hear you.";
	return `Not sent, and back in the editor: ${refusal.message}`;
}

/**
 * Reports whether the server has only the id of an input, which was taken back first.
 * @param {Input} input
 */
function neverCame({ state, text, typed, images = [], files = [] }) {
	return state === "returned" && (typed ?? text) === "" && images.length + files.length === 0;
}

/**
 * @param {Parcel} parcel
 * @param {string} backTo
 */
async function takeBack(parcel, backTo) {
	const refusal = await command(parcel.sessionId, { type: "take_back_input", inputId: parcel.inputId }).then(
		() => undefined,
		(error) => (isFinal(error) ? error : Promise.reject(error)),
	);
	const input = await lookUp(parcel);
	if (!input && refusedAs(refusal, "storage")) throw refusal; // any other refusal is of a session that takes no input either
	if (!input || neverCame(input)) return unsend(parcel, backTo);
	if (input.state === "returned") return receive(backTo, [{ ...input, sessionId: parcel.sessionId }]);
	await end(parcel, backTo);
	tell(
		input.state === "queued" ? "The server could not hand that message back. It still waits." : "Too late: the agent has that message already.",
		"error",
	);
}

/** @param {Parcel} parcel */
async function lookUp({ sessionId, inputId }) {
	try {
		/** @type {Inputs} */
		const { inputs } = await command(sessionId, { type: "get_input", inputId });
		return inputs[0];
	} catch (error) {
		if (!refusedAs(error, "not_found", "forbidden")) throw error;
		return undefined;
	}
}

/**
 * A parcel outlasts a login, and goes on under the next.
 * @param {unknown} error
 * @returns {error is Refused}
 */
function isFinal(error) {
	return error instanceof Refused && error.code !== "unauthorized";
}
