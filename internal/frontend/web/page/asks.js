// The cards of calls that wait for an answer. Only a press of one of their buttons answers.

/** @import { Answer, Call, Preview } from "../api.js" */
/** @import { Row } from "./dom.js" */
/** @import { Session } from "./session.js" */
/** @typedef {{key: string, call: Call, asker: string}} AskItem */

import { subjectOf, textField } from "./call.js";
import { button, fill, h, Rows, setText } from "./dom.js";
import { addToDraft, remember } from "./drafts.js";
import { diffView, exactView, spelled } from "./exact.js";
import { call, command, Refused, sessionPath, Unanswered } from "./http.js";
import { announce, messageOf, tell } from "./notices.js";
import { nap } from "./wake.js";
import { brief } from "./words.js";

/** A card that has just come, or has moved up, may be under a finger that was meant for something else. */
const settleTime = 500;
const outside = "Outside the sandbox: ";

export class Asks {
	#rows;
	#shown = "";
	#since = 0;

	/** @param {string} id */
	constructor(id) {
		const settled = () => performance.now() - this.#since >= settleTime;
		this.#rows = new Rows(h("div", { class: "asks" }), (/** @type {AskItem} */ item) => new Card(id, item, settled));
		this.element = this.#rows.element;
	}

	/**
	 * Reports whether another ask is the first now.
	 * @param {Session} session
	 */
	show(session) {
		const items = session.asks.map((asking) => {
			const child = session.children.find(({ sessionId }) => asking.sessionId?.startsWith(sessionId));
			const asker = asking.sessionId ? `Sub-agent: ${child?.description ?? ""}` : "";
			return { key: JSON.stringify([asking.toolCallId, asking.ask]), call: asking, asker };
		});
		const first = this.element.firstElementChild;
		this.#rows.show(items);
		const shown = items.map(({ key }) => key).join();
		if (shown !== this.#shown) {
			this.#shown = shown;
			this.#since = performance.now();
			this.element.ariaDisabled = "true";
			setTimeout(() => this.#shown === shown && this.element.removeAttribute("aria-disabled"), settleTime + 10);
		}
		return items.length > 0 && first !== this.element.firstElementChild;
	}
}

/** @implements {Row<AskItem>} */
class Card {
	#asker = h("p", { class: "label" });
	#progress = h("p", { class: "progress", role: "status" });
	#field = h("textarea", { rows: "1" });
	#controls = h("fieldset");
	#sessionId;
	#call;
	#settled;
	#forget;

	/**
	 * @param {string} sessionId
	 * @param {AskItem} item
	 * @param {() => boolean} settled
	 */
	constructor(sessionId, { call: asking }, settled) {
		this.#sessionId = sessionId;
		this.#call = asking;
		this.#settled = settled;
		this.#forget = remember(this.#field, `${sessionId} ${asking.toolCallId}`);
		const title = asking.ask?.title ?? "";
		const isApproval = asking.ask?.kind === "approval";
		const heading = !isApproval ? "The agent asks" : title.startsWith(outside) ? "Allow this outside the sandbox?" : "Allow this?";
		const parts = isApproval ? this.#approval(title.startsWith(outside) ? title.slice(outside.length) : title) : this.#question(title);
		this.element = fill(h("div", { class: "ask", role: "group", "aria-label": heading }), [
			this.#asker,
			h("h2", {}, heading),
			...parts,
			this.#controls,
			this.#progress,
		]);
		announce(`${heading} ${brief(title)}`);
	}

	/** @param {AskItem} item */
	update({ asker }) {
		setText(this.#asker, asker);
	}

	/** @param {string} title */
	#approval(title) {
		const { toolName, args } = this.#call;
		const allow = button("Allow", () => this.#answer({ allow: true }), "primary");
		const deny = button("Deny", () => this.#answer({ allow: false, reason: this.#field.value.trim() || undefined }));
		fill(this.#controls, [
			h("label", {}, h("span", {}, "If you deny it, say why (optional)"), this.#field),
			h("div", { class: "choices" }, deny, allow),
		]);

		// A hook or a rule words the title, so what would run is always taken from the call itself.
		const line = toolName === "bash" ? textField(args, "command") : undefined;
		const whole = exactView(line ?? `${toolName} ${JSON.stringify(args, null, 2)}`);
		const subject = line ?? `${toolName} ${subjectOf(toolName, args)}`;
		const rest = title === subject ? "" : title.startsWith(`${subject}\n`) ? title.slice(subject.length + 1) : title;
		if (toolName === "edit" || toolName === "write") void this.#preview(whole, subject, allow);
		return [whole, rest && fill(h("p", { class: "words" }), spelled(rest))];
	}

	/**
	 * Shows what a call would do to its file, in place of its arguments.
	 * @param {HTMLElement} given
	 * @param {string} subject
	 * @param {HTMLButtonElement} allow
	 */
	async #preview(given, subject, allow) {
		allow.disabled = true;
		/** @type {Preview} */
		const { diff, error } = await command(this.#sessionId, { type: "preview_call", toolCallId: this.#call.toolCallId }).catch((failure) => ({
			error: messageOf(failure),
		}));
		if (diff) given.replaceWith(exactView(subject), diffView(diff));
		else if (error) given.after(h("p", { class: "ending" }, `No diff: ${error}`));
		allow.disabled = false;
		this.element.dispatchEvent(new Event("grown", { bubbles: true }));
	}

	/** @param {string} title */
	#question(title) {
		const { toolName, args, ask } = this.#call;
		const options = (ask?.options ?? []).map((option) =>
			fill(
				button("", () => this.#answer({ content: option })),
				spelled(option),
			),
		);
		const send = button("Answer", () => (this.#field.value.trim() ? this.#answer({ content: this.#field.value }) : this.#field.focus()), "primary");
		const decline = button("Decline", () => this.#answer({ content: "The user chose not to answer.", isError: true }));
		fill(this.#controls, [
			fill(h("div", { class: "options" }), options),
			h("label", {}, h("span", {}, options.length > 0 ? "Or your own answer" : "Your answer"), this.#field),
			h("div", { class: "choices" }, decline, send),
		]);
		return [
			h("p", { class: "words question", dir: "auto" }, title),
			toolName !== "ask_user" && exactView(`${toolName} ${JSON.stringify(args, null, 2)}`),
		];
	}

	/**
	 * Sends an answer until the server has it. The same answer twice counts once.
	 * @param {Answer} answer
	 */
	async #answer(answer) {
		if (!this.#settled()) return;
		const typed = this.#field.value.trim();
		const usesTyped = typed !== "" && (answer.reason !== undefined || answer.content === this.#field.value);
		if (usesTyped) this.#forget(); // else it goes to the editor with the ask's end
		this.#controls.disabled = true;
		setText(this.#progress, "Sending your answer…");
		for (;;) {
			try {
				await call("POST", sessionPath(this.#sessionId, "calls", this.#call.toolCallId, "answer"), { ...answer, by: "web" });
				return;
			} catch (error) {
				// Once the card is gone, the call may ask something else, which this must not answer.
				if (error instanceof Unanswered && this.element.isConnected) {
					setText(this.#progress, "Your answer is unconfirmed. Trying again…");
					await nap(2000);
					if (this.element.isConnected) continue;
				}
				if (error instanceof Refused) tell(`Your answer was not taken: ${error.message}`, "error");
				if (usesTyped) addToDraft(this.#sessionId, { text: typed, attachments: [] });
				this.#controls.disabled = false;
				setText(this.#progress, "");
				return;
			}
		}
	}
}
