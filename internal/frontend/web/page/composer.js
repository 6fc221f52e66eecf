// The editor, with the ways to send what is in it.

/** @import { Behavior } from "../api.js" */
/** @import { Attachment } from "./drafts.js" */

import { button, h, icon, iconButton, Rows } from "./dom.js";
import { attach, changeDraft, detach, draftOf, isEmpty } from "./drafts.js";
import { imageView } from "./exact.js";
import { announce, attempt } from "./notices.js";
import { sendDraft } from "./outbox.js";
import { contents } from "./storage.js";
import { behaviors, ways } from "./words.js";

/** On a touch screen Enter makes a new line, and the focus would bring up a keyboard. */
const hasKeyboard = matchMedia("(pointer: fine)");

/** On a phone, a longer text gets the whole width. */
const longText = 40;

export class Composer {
	#id;
	#busy = false;
	/** The draft's text when the field and the draft last agreed. */
	#saved = "";
	/** Files that are being read. A send waits for them. */
	#attaching = Promise.resolve();
	#field = h("textarea", { rows: "1", dir: "auto", "aria-label": "Message", input: () => this.#save() });
	#attachments = new Rows(h("ul", { class: "attached", "aria-label": "Attachments" }), (/** @type {Attachment} */ item) => this.#attachmentRow(item));
	#send = button("Send", () => this.#sendAs(), "primary");
	#ways = h("div", { class: "ways", role: "group", "aria-label": "When the agent hears it" }, ...behaviors.map((way) => this.#wayButton(way)));

	/**
	 * @param {string} id
	 * @param {() => void} askAside
	 */
	constructor(id, askAside) {
		this.#id = id;
		const picker = h("input", { type: "file", multiple: true, hidden: true });
		picker.addEventListener("change", () => {
			this.attach(picker.files);
			picker.value = "";
		});
		const aside = iconButton("aside", "Ask on the side: answered at once, and the work never hears it", () =>
			this.#field.value.trim() ? askAside() : this.#field.focus(),
		);
		const tools = h(
			"div",
			{ class: "tools" },
			iconButton("attach", "Attach images or files", () => picker.click()),
			aside,
			this.#send,
		);
		this.element = h("div", { class: "composer" }, this.#attachments.element, h("div", { class: "line" }, this.#field, tools), this.#ways, picker);
		this.#field.addEventListener("keydown", (event) => this.#key(event));
		this.#field.addEventListener("paste", (event) => {
			if (event.clipboardData?.getData("text/plain")) return; // a spreadsheet's cells come with a picture of them
			this.attach(event.clipboardData?.files);
		});
	}

	/**
	 * @param {boolean} busy
	 * @param {string} listener who will hear it
	 */
	show(busy, listener) {
		this.#busy = busy;
		this.#send.hidden = busy;
		this.#ways.hidden = !busy;
		this.#field.placeholder = busy ? `Talk to ${listener}` : `Message ${listener}`;
		this.showDraft();
	}

	showDraft() {
		const draft = draftOf(this.#id);
		if (draft.text !== this.#saved) {
			this.#saved = draft.text;
			this.#field.value = draft.text;
			this.#fit();
		}
		this.#attachments.show(draft.attachments);
		this.element.classList.toggle("empty", isEmpty(draft));
	}

	focus() {
		this.#fit();
		if (hasKeyboard.matches) this.#field.focus();
	}

	/** @param {FileList | null} [files] */
	attach(files) {
		for (const file of files ?? []) this.#attaching = this.#attaching.then(() => attempt("Not attached", () => attach(this.#id, file)));
	}

	#save() {
		this.#fit();
		void attempt("Not saved", () => this.#store());
	}

	#store() {
		changeDraft(this.#id, { text: this.#field.value });
		this.#saved = this.#field.value;
	}

	#fit() {
		this.element.classList.toggle("long", this.#field.value.length > longText || this.#field.value.includes("\n"));
		this.#field.style.height = "0";
		this.#field.style.height = `${this.#field.scrollHeight}px`;
	}

	/** @param {KeyboardEvent} event */
	#key(event) {
		const isNow = event.key === "s" && event.ctrlKey && !event.altKey;
		const isEnter = event.key === "Enter" && !event.shiftKey && (hasKeyboard.matches || event.altKey || event.ctrlKey || event.metaKey);
		if (event.isComposing || event.keyCode === 229 || !(isNow || isEnter)) return; // Safari ends a composition before its Enter
		event.preventDefault();
		this.#sendAs(isNow ? "now" : event.altKey ? "followUp" : this.#busy ? "steer" : undefined);
	}

	/** @param {Behavior} [behavior] */
	#sendAs(behavior) {
		void attempt("Not sent", async () => {
			await this.#attaching;
			if (this.#field.value !== this.#saved) this.#store();
			if (isEmpty(draftOf(this.#id))) return this.#field.focus();
			sendDraft(this.#id, behavior);
			if (behavior) announce(`${ways[behavior].name}: heard ${ways[behavior].when}`);
			this.element.dispatchEvent(new Event("sent", { bubbles: true }));
			this.showDraft();
			this.focus();
		});
	}

	/** @param {Behavior} way */
	#wayButton(way) {
		const { name, when, keys } = ways[way];
		const hint = keys && h("kbd", { "aria-hidden": "true" }, keys.replace("Control", "Ctrl"));
		return h(
			"button",
			{ type: "button", "data-way": way, "aria-keyshortcuts": keys, click: () => this.#sendAs(way) },
			h("b", {}, name),
			hint,
			h("span", {}, ` ${when}`),
		);
	}

	/** @param {Attachment} attachment */
	#attachmentRow(attachment) {
		const { key, name, mimeType, isImage } = attachment;
		const picture = icon("file");
		if (isImage) void contents.get(key).then((data) => data && picture.replaceWith(imageView(mimeType, data, "")));
		const remove = iconButton("close", `Remove ${name}`, () => attempt("Not removed", () => detach(this.#id, attachment)));
		return { element: h("li", { class: "chip" }, picture, h("span", {}, name), remove) };
	}
}
