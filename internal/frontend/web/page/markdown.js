// Shows Markdown, which the server has parsed into a tree. Until that comes, and while the server is away, it is plain text.

/** @import { MarkdownNode } from "../api.js" */

import { fill, h } from "./dom.js";
import { call, Refused } from "./http.js";
import { nap } from "./wake.js";

/** The bounds of one request. */
const mostTexts = 100;
const mostCharacters = 200_000;

/** @type {Set<Markdown>} */
const stale = new Set();
let parsing = false;

export class Markdown {
	element = h("div", { class: "markdown" });
	text = "";
	/** What the tree was made of. The rest of the text is in the tail. */
	#parsed = "";
	#tail = h("span", { class: "unparsed" });

	/** @param {string} text */
	show(text) {
		if (text === this.text) return;
		this.text = text;
		if (!this.#parsed || !text.startsWith(this.#parsed)) this.draw("", []);
		this.#tail.textContent = text.slice(this.#parsed.length);
		if (text.length > mostCharacters) return;
		stale.add(this);
		void parseStale();
	}

	/**
	 * @param {string} parsed
	 * @param {MarkdownNode[]} nodes
	 */
	draw(parsed, nodes) {
		if (!this.text.startsWith(parsed)) return;
		this.#parsed = parsed;
		fill(this.element, nodes.map(build));
		let last = /** @type {Element} */ (this.element);
		while (!parsed.endsWith("\n\n") && last.lastElementChild?.matches("p, ul, ol, li, pre, blockquote")) last = last.lastElementChild;
		this.#tail.textContent = this.text.slice(parsed.length);
		last.append(this.#tail);
	}
}

async function parseStale() {
	if (parsing) return;
	parsing = true;
	await Promise.resolve(); // the rest of this frame's texts join the request
	while (stale.size > 0) {
		const views = [];
		let size = 0;
		for (const view of [...stale].reverse()) {
			if (views.length === mostTexts || (views.length > 0 && size + view.text.length > mostCharacters)) break;
			stale.delete(view);
			if (!view.element.isConnected) continue;
			views.push(view);
			size += view.text.length;
		}
		if (views.length > 0) await parse(views);
		// A reply that streams is sent whole each time, so a long one is sent less often.
		await nap(Math.min(100 + size / 20, 1500));
	}
	parsing = false;
}

/** @param {Markdown[]} views */
async function parse(views) {
	const texts = views.map((view) => view.text);
	try {
		/** @type {{documents: MarkdownNode[][]}} */
		const { documents } = await call("POST", "v1/markdown", { texts });
		for (const [i, view] of views.entries()) view.draw(texts[i] ?? "", documents[i] ?? []);
	} catch (error) {
		if (error instanceof Refused) return;
		for (const view of views) stale.add(view);
		await nap(3000);
	}
}

/**
 * @param {MarkdownNode} node
 * @returns {Node | string}
 */
function build(node) {
	const parts = node.children?.map(build) ?? [node.text];
	switch (node.tag) {
		case "a":
			if (!/^(https?|mailto):/i.test(node.href ?? "")) break;
			return fill(h("a", { href: node.href, title: node.href, target: "_blank", rel: "noopener noreferrer" }), parts);
		case "h1":
		case "h2":
		case "h3":
		case "h4":
		case "h5":
		case "h6": // a model's headings are not the page's outline
			return fill(h("p", { class: `heading ${node.tag}` }), parts);
		case "ol":
			return fill(h("ol", { start: node.start?.toString() }), parts);
		case "li":
			if (node.checked === undefined) return fill(h("li"), parts);
			return fill(h("li", { class: "task" }), [
				h("input", { type: "checkbox", disabled: true, checked: node.checked, "aria-label": "Done" }),
				...parts,
			]);
		case "pre":
			return fill(h("pre", { tabindex: "0" }), parts);
		case "table":
			return h("div", { class: "table", tabindex: "0" }, fill(h("table"), parts));
		case "th":
		case "td":
			return fill(h(node.tag, { "data-align": node.align }), parts);
		case "p":
		case "blockquote":
		case "ul":
		case "code":
		case "em":
		case "strong":
		case "del":
		case "br":
		case "hr":
		case "thead":
		case "tbody":
		case "tr":
			return fill(h(node.tag), parts);
		case "text":
			return node.text ?? "";
	}
	return fill(h("span", { "data-token": node.tag }), parts);
}
