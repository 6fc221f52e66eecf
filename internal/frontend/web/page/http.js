// Calls the server's public routes with this browser's token.

/** @import { Refusal, RefusalCode } from "../api.js" */

import { token } from "./storage.js";

/** How long an answer may take, in milliseconds. A body adds one for each 100 bytes. */
const patience = 15_000;

/** The server has said no, and so has changed nothing. */
export class Refused extends Error {
	/** @param {Refusal} refusal */
	constructor(refusal) {
		super(refusal.error);
		this.code = refusal.code;
	}
}

/** No answer came that says what became of the request. It may have taken effect. */
export class Unanswered extends Error {}

/**
 * @param {unknown} error
 * @param {RefusalCode[]} codes
 */
export function refusedAs(error, ...codes) {
	return error instanceof Refused && codes.includes(error.code);
}

/**
 * @param {string} id
 * @param {string[]} below
 */
export function sessionPath(id, ...below) {
	return `v1/sessions/${[id, ...below].map(encodeURIComponent).join("/")}`;
}

/**
 * Returns a response that succeeded.
 * @param {string} path
 * @param {RequestInit & {headers?: Record<string, string>}} request
 */
export async function open(path, request) {
	const sent = token.get();
	const headers = { ...request.headers, ...(sent && { Authorization: `Bearer ${sent}` }) };
	const response = await fetch(path, { ...request, headers, credentials: "same-origin", cache: "no-store" }).catch(unreachable);
	if (response.ok) return response;

	/** @type {Refusal} */
	const refusal = await response.json().catch(() => ({ code: "failed", error: `What stands before the server answered ${response.status}.` }));
	if (response.status >= 500 && refusal.code !== "storage") throw new Unanswered(refusal.error);
	if (refusal.code === "unauthorized" && !path.endsWith("/redeem") && token.get() === sent) token.set(undefined);
	throw new Refused(refusal);
}

/** @returns {never} */
function unreachable() {
	throw new Unanswered("No answer from the server.");
}

/**
 * @template Answer
 * @param {"GET" | "POST" | "PATCH" | "DELETE"} method
 * @param {string} path
 * @param {object} [value]
 * @param {number} [wait] in milliseconds
 * @returns {Promise<Answer>}
 */
export async function call(method, path, value, wait = patience) {
	const body = value && JSON.stringify(value, (_, field) => (typeof field === "string" ? field.toWellFormed() : field));
	const signal = AbortSignal.timeout(wait + Math.round((body?.length ?? 0) / 100));
	const response = await open(path, { method, body, signal, headers: body ? { "Content-Type": "application/json" } : {} });
	return response.json().catch(unreachable);
}

/**
 * @template Answer
 * @param {string} id
 * @param {import("../api.js").Command} value
 * @param {number} [wait]
 * @returns {Promise<Answer>}
 */
export function command(id, value, wait) {
	return call("POST", sessionPath(id, "commands"), value, wait);
}

/**
 * Returns a function that fetches something again. One fetch runs at a time, and use gets none that began before the last call.
 * A failure is dropped: the stream finds the same fault, says so, and has everything fetched again once it is over.
 * @template Value
 * @param {() => Promise<Value>} get
 * @param {(value: Value) => void} use
 */
export function refetcher(get, use) {
	let wanted = 0;
	let running = false;
	return async () => {
		wanted++;
		if (running) return;
		running = true;
		for (let got = 0; got !== wanted; ) {
			got = wanted;
			await get().then(
				(value) => got === wanted && use(value),
				() => {},
			);
		}
		running = false;
	};
}
