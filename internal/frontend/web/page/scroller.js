// Keeps the end of a conversation in view, until the reader goes back.

/** @import { Part } from "./dom.js" */

import { h, icon } from "./dom.js";

/** In pixels. */
const nearEnd = 24;
/** This near, an ask's buttons are in sight, and the one that leads to them would cover them. */
const almostThere = 56;

export class Scroller {
	following = true;
	#lastTop = 0;
	#lastHeight = 0;
	#label = h("span");
	#toEnd = h("button", { type: "button", class: "to-end", hidden: true, click: () => this.#jump() }, icon("down"), this.#label);

	/** @param {Part[]} parts */
	constructor(...parts) {
		const content = h("div", { class: "column" }, ...parts);
		this.pane = h("section", { class: "pane", tabindex: "0", "aria-label": "Conversation", scroll: () => this.#scrolled() }, content);
		this.element = h("div", { class: "scroller" }, this.pane, this.#toEnd);
		const observer = new ResizeObserver(() => this.#resized());
		observer.observe(content);
		observer.observe(this.pane);
		this.pane.addEventListener("click", ({ target }) => {
			if (target instanceof Element && target.closest("summary")) this.following = false; // what opens is read from its top
		});
	}

	#scrolled() {
		const { scrollTop, scrollHeight, clientHeight } = this.pane;
		const fromEnd = scrollHeight - scrollTop - clientHeight;
		if (fromEnd < nearEnd) this.following = true;
		else if (scrollTop < this.#lastTop) this.following = false;
		this.#lastTop = scrollTop;
		this.#toEnd.hidden = this.following || (fromEnd < almostThere && this.pane.querySelector(".ask") !== null);
	}

	#resized() {
		const hasGrown = this.pane.clientHeight > this.#lastHeight;
		this.#lastHeight = this.pane.clientHeight;
		if (!this.following) this.#scrolled();
		else if (hasGrown) this.#jump();
		else this.follow();
	}

	/** Goes to the end, which then lies where a control has just been. */
	#jump() {
		this.follow();
		this.element.dispatchEvent(new Event("jumped", { bubbles: true }));
	}

	follow() {
		this.pane.scrollTop = this.pane.scrollHeight;
		this.#scrolled();
	}

	/** @param {string} text what the button that leads to the end says */
	label(text) {
		this.#label.textContent = text;
	}

	/**
	 * Shows the last part from its top, if that is too tall to be seen whole. A reader who has gone back is left alone.
	 * @param {HTMLElement} part
	 */
	reveal(part) {
		if (!this.following || part.offsetHeight < this.pane.clientHeight - nearEnd) return;
		this.following = false;
		part.scrollIntoView();
		this.#scrolled();
	}

	/**
	 * Keeps the reader's place while something is added above it.
	 * @param {() => void} add
	 */
	keepPlace(add) {
		const fromEnd = this.pane.scrollHeight - this.pane.scrollTop;
		add();
		this.pane.scrollTop = this.pane.scrollHeight - fromEnd;
	}
}
