// Calls the server's public routes with this browser's token.

/** @import { Refusal, RefusalCode } from "../api.js" */

import { token } from "./storage.js";
import { nap } from "./wake.js";

/** How long an answer may take, in milliseconds. A body adds one for each 100 bytes. */
const patience = 15_000;
/** How long a request that got no answer waits for its next try. */
export const retryAfter = 2000;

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

/** The server was reached, and failed at the request. A second try is likely to fail too. */
export class Failed extends Unanswered {}

/**
 * @param {unknown} error
 * @param {RefusalCode[]} codes
 */
export function refusedAs(error, ...codes) {
	return error instanceof Refused && codes.includes(error.code);
}

/**
 * Reports whether a request that has nothing else to get wrong named a session that is not there.
 * @param {unknown} error
 */
export const isGone = (error) => refusedAs(error, "not_found", "invalid");

/**
 * The ids of calls and inputs are other people's text, and go in a command: in a path, ".." would lead to another route.
 * @param {string} id
 * @param {"commands" | "events" | "inputs" | "messages" | "resume" | "stop"} [route]
 */
export function sessionPath(id, route) {
	return `v1/sessions/${encodeURIComponent(id)}${route ? `/${route}` : ""}`;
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
	if (response.status === 500) throw new Failed(refusal.error);
	if (response.status > 500 && refusal.code !== "storage") throw new Unanswered(refusal.error);
	if (refusal.code === "unauthorized" && !path.endsWith("/redeem") && token.get() === sent) token.set(undefined);
	throw new Refused(refusal);
}

export const noAnswer = () => new Unanswered("No answer from the server.");

/** @returns {never} */
function unreachable() {
	throw noAnswer();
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
 * One that gets no answer is tried again until the signal ends. A refusal is dropped: the stream gets it too, and says so.
 * @template Value
 * @param {() => Promise<Value>} get
 * @param {(value: Value) => void} use
 * @param {AbortSignal} signal
 */
export function refetcher(get, use, signal) {
	let wanted = 0;
	let running = false;
	return async () => {
		wanted++;
		if (running) return;
		running = true;
		for (let got = 0; got !== wanted && !signal.aborted; ) {
			got = wanted;
			try {
				const value = await get();
				if (got === wanted) use(value);
			} catch (error) {
				if (!(error instanceof Unanswered)) continue;
				wanted++;
				await nap(retryAfter, signal);
			}
		}
		running = false;
	};
}
