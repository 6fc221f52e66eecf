// A side question, and its answer.

/** @import { Aside as Answer } from "../api.js" */

import { fill, h, iconButton } from "./dom.js";
import { changeDraft, draftOf } from "./drafts.js";
import { command } from "./http.js";
import { Markdown } from "./markdown.js";
import { announce, messageOf } from "./notices.js";
import { brief } from "./words.js";

const patience = 300_000;
const shortfalls = { length: "The answer was cut off.", toolUse: "The model wanted a tool, which a side question cannot use." };

export class Aside {
	element = h("section", { class: "aside", "aria-label": "Side question", tabindex: "0", hidden: true });
	#id;
	#asked = "";

	/** @param {string} id */
	constructor(id) {
		this.#id = id;
	}

	/** Asks what is in the editor. It stays there until its answer is shown, so neither a failure nor a reload loses it. */
	async ask() {
		const { text, attachments } = draftOf(this.#id);
		if (text === this.#asked) return;
		this.#asked = text;
		const body = h("div", {}, h("p", { class: "about" }, "Asking…"));
		const close = iconButton("close", "Close the side question", () => {
			this.element.hidden = true;
		});
		fill(this.element, [h("div", { class: "head" }, h("h2", {}, `On the side: ${brief(text)}`), close), body]).hidden = false;
		try {
			/** @type {Answer} */
			const answer = await command(this.#id, { type: "aside", message: text }, patience);
			const markdown = new Markdown();
			const remarks = [
				answer.incomplete && shortfalls[answer.incomplete],
				attachments.length > 0 && "A side question takes no attachments, so they are still in the editor.",
			];
			fill(body, [markdown.element, ...remarks.map((remark) => remark && h("p", { class: "about" }, remark))]);
			markdown.show(answer.text);
			announce(`Answer on the side: ${brief(answer.text)}`);
			if (body.checkVisibility() && draftOf(this.#id).text === text) changeDraft(this.#id, { text: "" });
		} catch (error) {
			fill(body, [h("p", { class: "ending", role: "alert" }, `No answer: ${messageOf(error)}`)]);
		}
		if (this.#asked === text) this.#asked = "";
	}
}
