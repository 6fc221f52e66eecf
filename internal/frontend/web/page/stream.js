// Follows a session's events through sleep, lost networks and restarts. EventSource would do, but it cannot send a token.

/** @import { Event } from "../api.js" */

import { isGone, noAnswer, open, Refused, refusedAs, sessionPath, Unanswered } from "./http.js";
import { nap, onDisplaced, onWake } from "./wake.js";

/** How many messages a snapshot has. */
const snapshotSize = 40;
/** The server writes every 15 seconds, so a stream that is silent for this long is dead. */
const longestSilence = 35_000;
const firstRetry = 250;
const lastRetry = 5000;

/**
 * @typedef {object} Follower
 * @property {(event: Event) => void} event
 * @property {() => void} connected
 * @property {(error: unknown) => void} failed
 */

/**
 * Ends with the signal, or when the session is gone.
 * @param {string} id
 * @param {Follower} follower
 * @param {AbortSignal} signal
 */
export async function follow(id, follower, signal) {
	let lastId = "";
	let retry = firstRetry;
	while (!signal.aborted) {
		const attempt = new AbortController();
		const until = AbortSignal.any([signal, attempt.signal]);
		onWake(() => attempt.abort("again"), until);
		onDisplaced(() => attempt.abort("displaced"), until);
		let watchdog = setTimeout(() => attempt.abort(), longestSilence);
		try {
			const response = await open(`${sessionPath(id, "events")}?last=${snapshotSize}`, {
				signal: until,
				headers: lastId ? { "Last-Event-ID": lastId } : {},
			});
			follower.connected();
			retry = firstRetry;
			const heard = () => {
				clearTimeout(watchdog);
				watchdog = setTimeout(() => attempt.abort(), longestSilence);
			};
			for await (const record of records(response, heard)) {
				const [, recordId, data] = /^id: ([^\n]*)\ndata: (.*)/s.exec(record) ?? [];
				if (!recordId || !data || signal.aborted) continue;
				lastId = recordId;
				follower.event(JSON.parse(data));
			}
		} catch (error) {
			const hasWords = error instanceof Refused || error instanceof Unanswered; // a browser's for a cut stream are not for people
			if (!signal.aborted && typeof attempt.signal.reason !== "string") follower.failed(hasWords ? error : noAnswer());
			if (isGone(error) || refusedAs(error, "unauthorized")) return;
		} finally {
			clearTimeout(watchdog);
			attempt.abort();
		}
		if (attempt.signal.reason === "again") continue;
		do await nap(retry, signal);
		while (attempt.signal.reason === "displaced" && document.hidden && !signal.aborted);
		retry = Math.min(2 * retry, lastRetry);
	}
}

/**
 * Splits a stream at its blank lines, in time that is linear also for one record of many megabytes.
 * @param {Response} response
 * @param {() => void} heard
 */
async function* records(response, heard) {
	const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
	let record = "";
	let line = "";
	for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
		heard();
		const [rest, ...next] = chunk.value.split("\n");
		line += rest;
		for (const piece of next) {
			if (line === "") yield record;
			record = line === "" ? "" : `${record}${line}\n`;
			line = piece;
		}
	}
}
