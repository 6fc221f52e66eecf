// The cards of calls that wait for an answer. Only a press of one of their buttons answers.

/** @import { Answer, Call, Preview } from "../api.js" */
/** @import { Row } from "./dom.js" */
/** @import { Session } from "./session.js" */
/** @typedef {{key: string, call: Call, asker: string}} AskItem */

import { subjectOf, textField } from "./call.js";
import { button, fill, h, Rows, setText } from "./dom.js";
import { KeptField } from "./drafts.js";
import { diffView, exactView, spelled } from "./exact.js";
import { command, retryAfter, Unanswered } from "./http.js";
import { announce, messageOf, tell } from "./notices.js";
import { nap } from "./wake.js";
import { brief, count } from "./words.js";

const settleTime = 500;
/** With more lines than this, the start of a command may be out of sight from its buttons. */
const manyLines = 8;
const outside = "Outside the sandbox: ";

export class Asks {
	#rows;
	#shown = "";
	#settling = 0;

	/** @param {string} id */
	constructor(id) {
		const settled = () => !this.element.ariaDisabled;
		this.#rows = new Rows(h("div", { class: "asks" }), (/** @type {AskItem} */ item) => new Card(id, item, settled));
		this.element = this.#rows.element;
	}

	/** Takes no answer for a moment. A card that has just come or moved may be under a finger that was meant for something else. */
	unsettle() {
		this.element.ariaDisabled = "true";
		clearTimeout(this.#settling);
		this.#settling = setTimeout(() => this.element.removeAttribute("aria-disabled"), settleTime);
	}

	/**
	 * Reports whether another ask is the first now.
	 * @param {Session} session
	 */
	show(session) {
		const items = session.asks.map((asking) => {
			const child = session.children.find(({ sessionId }) => asking.sessionId?.startsWith(sessionId));
			const asker = asking.sessionId ? `Sub-agent: ${brief(child?.description ?? "")}` : "";
			return { key: JSON.stringify([asking.toolCallId, asking.ask]), call: asking, asker };
		});
		const first = this.element.firstElementChild;
		this.#rows.show(items);
		const shown = items.map(({ key }) => key).join();
		if (shown !== this.#shown) this.unsettle();
		this.#shown = shown;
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
	#kept;

	/**
	 * @param {string} sessionId
	 * @param {AskItem} item
	 * @param {() => boolean} settled
	 */
	constructor(sessionId, { call: asking }, settled) {
		this.#sessionId = sessionId;
		this.#call = asking;
		this.#settled = settled;
		this.#kept = new KeptField(this.#field, sessionId, asking.toolCallId);
		const title = asking.ask?.title ?? "";
		const isApproval = asking.ask?.kind === "approval";
		const heading = !isApproval ? "The agent asks" : title.startsWith(outside) ? "Allow this outside the sandbox?" : "Allow this?";
		const parts = isApproval ? this.#approval(title) : this.#question(title);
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

	/** @param {string} wholeTitle */
	#approval(wholeTitle) {
		const { toolName, args } = this.#call;
		const isOutside = wholeTitle.startsWith(outside);
		const title = isOutside ? wholeTitle.slice(outside.length) : wholeTitle;
		const allow = button("Allow", () => this.#answer({ allow: true }), "primary");
		const deny = button("Deny", () => this.#answer({ allow: false, reason: this.#field.value.trim() || undefined }));

		// A hook or a rule words the title, so what would run is always taken from the call itself.
		const line = toolName === "bash" ? textField(args, "command") : undefined;
		const whole = exactView(line ?? `${toolName} ${JSON.stringify(args, null, 2)}`);
		const subject = line ?? `${toolName} ${subjectOf(toolName, args)}`;
		const rest = title === subject ? "" : title.startsWith(`${subject}\n`) ? title.slice(subject.length + 1) : title;
		const told = isOutside ? ["command", "unsandboxed", "reason"] : ["command"];
		const others = line === undefined ? [] : Object.entries(args).filter(([name]) => !told.includes(name));
		const lines = line?.split("\n").length ?? 0;
		fill(this.#controls, [
			h("label", {}, h("span", {}, "If you deny it, say why (optional)"), this.#field),
			h("div", { class: "choices" }, lines > manyLines && h("p", { class: "about" }, `It has ${count(lines, "line")}.`), deny, allow),
		]);
		if (toolName === "edit" || toolName === "write") void this.#preview(whole, subject, allow);
		return [
			whole,
			others.length > 0 && exactView(others.map(([name, value]) => `${name}: ${JSON.stringify(value)}`).join("\n")),
			rest && fill(h("p", { class: "words" }), spelled(rest)),
		];
	}

	/**
	 * Shows what a call would do to its file, in place of its arguments.
	 * @param {HTMLElement} given
	 * @param {string} subject
	 * @param {HTMLButtonElement} allow
	 */
	async #preview(given, subject, allow) {
		allow.disabled = true;
		given.hidden = true; // or they would flash by, and the card be scrolled to their top
		/** @type {Preview} */
		const { diff, error } = await command(this.#sessionId, { type: "preview_call", toolCallId: this.#call.toolCallId }).catch((failure) => ({
			error: messageOf(failure),
		}));
		if (diff) given.replaceWith(exactView(subject), diffView(diff));
		else if (error) given.after(h("p", { class: "ending" }, `No diff: ${error}`));
		given.hidden = false;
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

	/** @param {Answer} answer */
	async #answer(answer) {
		if (!this.#settled()) return;
		const list = this.element.parentElement;
		const usesTyped = answer.reason !== undefined || answer.content === this.#field.value; // else that goes to the editor with the ask's end
		this.#controls.disabled = true;
		await this.#kept.during(async () => (await this.#send(answer)) && usesTyped);
		list?.dispatchEvent(new Event("released", { bubbles: true }));
	}

	/**
	 * Sends an answer until the server has it, and reports whether it does. The same answer twice counts once.
	 * @param {Answer} answer
	 */
	async #send(answer) {
		setText(this.#progress, "Sending your answer…");
		// Once the card is gone, the call may ask something else, which this must not answer.
		while (this.element.isConnected) {
			try {
				await command(this.#sessionId, { type: "answer_call", toolCallId: this.#call.toolCallId, ...answer, by: "web" });
				return true;
			} catch (error) {
				if (!(error instanceof Unanswered)) {
					tell(`Your answer was not taken: ${messageOf(error)}`, "error");
					break;
				}
				setText(this.#progress, "Your answer is unconfirmed. Trying again…");
				await nap(retryAfter);
			}
		}
		this.#controls.disabled = false;
		setText(this.#progress, "");
		return false;
	}
}
