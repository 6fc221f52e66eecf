// Says what the agent is doing, and stops or resumes it.

/** @import { Child, Children, Cleared, Inputs, RunEnd } from "../api.js" */
/** @import { Session } from "./session.js" */
/** @typedef {(sessionId: string, inputId: string) => void} Want */

import { button, h, setText } from "./dom.js";
import { call, command, sessionPath } from "./http.js";
import { attempt, tell } from "./notices.js";
import { flush, parcelsOf, receive, wantBack } from "./outbox.js";
import { brief, count } from "./words.js";

/** @type {Record<RunEnd, string>} */
export const endings = {
	done: "Done",
	aborted: "Stopped",
	paused: "Paused",
	limit: "Stopped at its limit",
	error: "Failed",
	closed: "Cut off by a shutdown",
	crashed: "Cut off by a crash",
};

export class Status {
	#words = h("p");
	#stop;
	#resume;

	/** @param {Session} session */
	constructor(session) {
		this.#stop = button("Stop", () => attempt("The stop is unconfirmed", () => stop(session)));
		this.#resume = button("Resume", () => attempt("Not resumed", () => call("POST", sessionPath(session.id, "resume"))));
		this.element = h("div", { class: "status", hidden: true }, h("span", { class: "dot" }), this.#words, this.#resume, this.#stop);
	}

	/**
	 * @param {Session} session
	 * @param {{child?: Child, error?: string}} about what its parent and the listing say of it
	 */
	show(session, { child, error }) {
		const [look, words] = describe(session, child, error);
		const isHeld = look === "held" || look === "failed";
		this.element.hidden = words === "";
		this.element.dataset.state = look;
		setText(this.#words, words);
		this.#resume.hidden = !isHeld;
		this.#stop.hidden = !(session.busy || session.queue.length > 0 || session.jobs.some((job) => !job.detached));
	}
}

/**
 * @param {Session} session
 * @param {Child} [child]
 * @param {string} [error]
 * @returns {[look: string, words: string]}
 */
function describe(session, child, error) {
	const { state, retry, asks, queue } = session;
	const stopped = state?.midturn.stopped;
	if (asks.length > 0) return ["asks", asks.length > 1 ? `Needs you for ${asks.length} answers` : "Needs you"];
	if (state?.isCompacting) return ["runs", "Summarizing the conversation"];
	if (retry) return ["runs", `Trying again (${retry.attempt} of ${retry.maxAttempts})`];
	if (state?.isStreaming) return ["runs", "Working"];
	if (child?.state === "ended") return ["idle", "This sub-agent has ended, and takes no more messages"];
	if (child?.state === "queued") return ["idle", "In line for a place to work"];
	const held = queue.length > 0 ? `${count(queue.length, "message")} held` : "";
	if (!stopped || stopped === "done") return held ? ["held", held] : ["idle", ""];
	return [
		stopped === "error" ? "failed" : "held",
		[error ? `${endings[stopped]}: ${brief(error)}` : endings[stopped], held].filter(Boolean).join(" · "),
	];
}

/**
 * Stops the run, and has its queues come back to the editor. They are asked for first, since the response may be lost.
 * @param {Session} session
 */
async function stop({ id, queue, children }) {
	const wanted = new Set();
	/** @type {Want} Only once: one that is back already would come a second time. */
	const want = (sessionId, inputId) => {
		if (!wanted.has(`${sessionId} ${inputId}`)) wantBack(sessionId, inputId, id);
		wanted.add(`${sessionId} ${inputId}`);
	};
	for (const { inputId } of [...queue, ...parcelsOf(id)]) want(id, inputId);
	try {
		await wantBelow(children, want);
		/** @type {Cleared} */
		const { inputs } = await call("POST", sessionPath(id, "stop"));
		for (const input of inputs) want(input.sessionId ?? id, input.inputId);
		await receive(id, inputs);
		const own = inputs.filter(({ fromAgent }) => fromAgent).length;
		if (own > 0) tell(`${count(own, "message")} that the agent had sent itself will not be delivered.`);
	} finally {
		flush();
	}
}

/**
 * @param {Child[]} children
 * @param {Want} want
 */
async function wantBelow(children, want) {
	const working = children.filter(({ state }) => state !== "ended");
	await Promise.all(
		working.map(async ({ sessionId }) => {
			/** @type {[Inputs, Children]} */
			const [{ inputs }, below] = await Promise.all([command(sessionId, { type: "get_queue" }), command(sessionId, { type: "get_children" })]);
			for (const { inputId, fromAgent } of inputs) if (!fromAgent) want(sessionId, inputId);
			await wantBelow(below.children, want);
		}),
	).catch(() => {}); // nothing may keep a stop from being sent
}
