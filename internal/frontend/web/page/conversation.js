// One open session: follows its events, and draws its parts.

/** @import * as Api from "../api.js" */
/** @import { CallItem } from "./call.js" */
/** @import { Listing } from "./listing.js" */

import { Aside } from "./aside.js";
import { Asks } from "./asks.js";
import { callRow } from "./call.js";
import { Composer } from "./composer.js";
import { button, h, Rows, setText } from "./dom.js";
import { moveTyping, rescueFields, sessionsWithTyping } from "./drafts.js";
import { Header } from "./header.js";
import { call, command, isGone, refetcher, sessionPath } from "./http.js";
import { announce, attempt, messageOf, tell } from "./notices.js";
import { onConfirmed, parcelsOf } from "./outbox.js";
import { Queue } from "./queue.js";
import { Scroller } from "./scroller.js";
import { parentOf, Session } from "./session.js";
import { endings, Status } from "./status.js";
import { watchStorage } from "./storage.js";
import { follow } from "./stream.js";
import { childOf, Transcript } from "./transcript.js";
import { brief, count, textOf, titleOf } from "./words.js";

/**
 * @typedef {object} Surroundings
 * @property {Listing} listing
 * @property {boolean} canDelete
 * @property {(trouble: string) => void} connection is told why the stream is down, or "" when it is up
 * @property {() => void} gone
 */

export class Conversation {
	#closed = new AbortController();
	#frame = 0;
	/** @type {Api.Child | undefined} what its parent says of it */
	#child;
	#fetchChild;
	#around;
	#session;

	#header;
	#older = button("", () => attempt("Not loaded", () => this.#loadOlder()), "older");
	#empty = h("p", { class: "welcome" }, "Opening…");
	#transcript = new Transcript();
	#jobs = new Rows(h("div", { class: "jobs", role: "group", "aria-label": "Jobs" }), (/** @type {CallItem} */ _) => callRow());
	#asks;
	#scroller;
	#status;
	#queue;
	#composer;

	/**
	 * @param {string} id
	 * @param {Surroundings} around
	 */
	constructor(id, around) {
		this.id = id;
		this.#around = around;
		this.#session = new Session(id, () => this.redraw(), this.#closed.signal);
		this.#header = new Header(this.#session, around.canDelete);
		this.#asks = new Asks(id);
		this.#scroller = new Scroller(this.#older, this.#empty, this.#transcript.element, this.#jobs.element, this.#asks.element);
		this.#status = new Status(this.#session);
		this.#queue = new Queue(id);
		const aside = new Aside(id);
		this.#composer = new Composer(id, () => aside.ask());
		const dock = h("div", { class: "dock column" }, aside.element, this.#status.element, this.#queue.element, this.#composer.element);
		this.element = h("div", { class: "conversation" }, this.#header.element, this.#scroller.element, dock);

		this.#fetchChild = refetcher(
			async () => (parentOf(id) ? /** @type {Api.Children} */ (await command(parentOf(id), { type: "get_children" })).children : []),
			(siblings) => {
				this.#child = siblings.find(({ sessionId }) => sessionId === id);
				this.redraw();
			},
			this.#closed.signal,
		);
		this.#listen();
	}

	/** Call it once the element is in the page. */
	start() {
		this.#draw();
		this.#composer.focus();
		void follow(
			this.id,
			{ event: (event) => this.#hear(event), connected: () => this.#connected(), failed: (error) => this.#failed(error) },
			this.#closed.signal,
		);
	}

	close() {
		this.#closed.abort();
		this.#around.connection("");
	}

	#listen() {
		this.element.addEventListener("sent", () => this.#scroller.follow());
		this.element.addEventListener("released", () => this.redraw()); // what a field was left with can be rescued now
		this.element.addEventListener("jumped", () => this.#asks.unsettle());
		this.element.addEventListener("grown", () => {
			this.#scroller.reveal(this.#asks.element);
			this.#asks.unsettle();
		});
		this.element.addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
		this.element.addEventListener("drop", (event) => {
			if (!event.dataTransfer?.files.length) return;
			event.preventDefault();
			this.#composer.attach(event.dataTransfer.files);
		});
		watchStorage(() => {
			this.#composer.showDraft(); // at once, or the next key would write over what came back
			this.redraw();
		}, this.#closed.signal);
		onConfirmed(({ sessionId, inputId, behavior, draft }, { state, disposition }) => {
			if (sessionId !== this.id) return;
			this.#session.expect({ inputId, state, text: draft?.text ?? "", behavior: (disposition === "queued" && behavior) || "prompt" });
			if (disposition === "handled") tell("An extension has handled that message.");
		});
	}

	#connected() {
		this.#around.connection("");
		this.#session.refresh();
		void this.#fetchChild();
		for (const id of sessionsWithTyping()) if (id !== this.id) void this.#adoptIfGone(id);
	}

	/**
	 * What was typed for a session that is gone has no other way back.
	 * @param {string} id
	 */
	async #adoptIfGone(id) {
		const gone = await call("GET", sessionPath(id)).then(() => false, isGone);
		if (gone && !this.#closed.signal.aborted && moveTyping(id, this.id)) tell("The editor has what you wrote for a session that is gone.");
	}

	/** @param {unknown} error */
	#failed(error) {
		if (isGone(error)) this.#around.gone();
		else this.#around.connection(messageOf(error));
	}

	/** @param {Api.Event} event */
	#hear(event) {
		this.#session.apply(event);
		switch (event.type) {
			case "extension_ui_request":
				tell(event.message, event.notifyType);
				break;
			case "compaction_end":
				if (event.errorMessage) tell(event.errorMessage, "error");
				break;
			case "message_end":
				if (event.message.role === "user") announce(`Delivered: ${brief(textOf(event.message.content))}`);
				if (event.message.role === "assistant" && event.message.inReplyTo) announce(`The agent: ${brief(textOf(event.message.content))}`);
				break;
			case "agent_settled":
				announce(endings[event.reason]);
				void this.#fetchChild();
		}
		if (["snapshot", "agent_start", "agent_settled", "call_update", "session_info_changed"].includes(event.type)) this.#around.listing.refresh();
	}

	async #loadOlder() {
		this.#older.ariaBusy = "true";
		try {
			await this.#session.loadOlder();
		} finally {
			this.#older.ariaBusy = "false";
		}
		this.#scroller.following = false;
		this.#scroller.keepPlace(() => this.#draw());
	}

	redraw() {
		this.#frame ||= requestAnimationFrame(() => {
			this.#frame = 0;
			if (!this.#closed.signal.aborted) this.#draw();
		});
	}

	#draw() {
		const session = this.#session;
		const focused = document.activeElement;
		const listed = this.#around.listing.find(this.id);
		const title = this.#child?.description || session.state?.sessionName || (listed ? titleOf(listed) : "Session");
		const others = this.#around.listing.needy.filter(({ id }) => id !== this.id).length;
		this.#header.show(session, { title, child: this.#child, others });

		if (this.#scroller.following) session.trim();
		this.#older.hidden = session.older === 0;
		setText(this.#older, `Load earlier (${count(session.older, "message")})`);
		this.#empty.hidden = session.messages.length > 0;
		if (session.state) setText(this.#empty, "Give the agent a task. While it works, you can steer it, queue what comes next, or ask on the side.");
		this.#transcript.show(session);
		this.#jobs.show(session.jobs.map((job) => this.#jobItem(job)));
		const asksAnew = this.#asks.show(session);
		this.#scroller.label(session.asks.length > 0 ? "Needs your answer" : "To the end");

		// A reply that failed says why itself.
		this.#status.show(session, { child: this.#child, error: session.messages.at(-1)?.role === "assistant" ? undefined : listed?.error });
		this.#queue.show(session);
		const isSending = parcelsOf(this.id).some(({ backTo }) => !backTo);
		this.#composer.show(session.busy || isSending, parentOf(this.id) ? "the sub-agent" : "the agent");

		if (asksAnew) this.#scroller.reveal(this.#asks.element);
		if (session.state) this.#rescueTyping();
		// The focus never goes on to another control by itself, where a key could answer or stop something.
		if (focused && focused !== document.body && !focused.checkVisibility()) this.#scroller.pane.focus({ preventScroll: true });
	}

	#rescueTyping() {
		/** @param {string} key */
		const isThere = (key) =>
			this.#session.asks.some(({ toolCallId }) => toolCallId === key) || this.#session.queue.some(({ inputId }) => inputId === key);
		if (rescueFields(this.id, isThere)) tell("What you were writing for no longer waits. Your text is in the editor.");
	}

	/**
	 * @param {Api.Call} open
	 * @returns {CallItem}
	 */
	#jobItem(open) {
		const { toolCallId, toolName: name, args } = open;
		const stop = () => attempt("The job was not stopped", () => command(this.id, { type: "cancel_call", toolCallId }));
		return {
			key: toolCallId,
			kind: "call",
			name,
			args,
			open,
			job: "runs",
			child: name === "agent" ? childOf(this.#session, toolCallId, args) : undefined,
			stop,
		};
	}
}
