// Shows commands, diffs and output as they are.

/** @import { Content } from "../api.js" */

import { fill, h, icon } from "./dom.js";

const invisible = /((?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;

/**
 * Spells out what would be invisible, in text that a person vouches for.
 * @param {string} text
 */
export function spelled(text) {
	return text.split(invisible).map((part, i) => {
		if (i % 2 === 0) return part;
		return h("mark", {}, `<U+${part.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}>`);
	});
}

/** @param {string} text */
export function exactView(text) {
	return fill(h("pre", { class: "exact" }), spelled(text));
}

/** @param {string} diff in which each line begins with a sign and a number */
export function diffView(diff) {
	const rows = diff.split("\n").map((line) => {
		const [, sign = " ", number = "", text = line] = /^([-+ ]) *(\d*) ?(.*)$/s.exec(line) ?? [];
		const code = fill(h(sign === "+" ? "ins" : sign === "-" ? "del" : "span"), spelled(text));
		return h("div", { "data-sign": sign }, h("span", { class: "number" }, number), h("span", { class: "sign" }, sign), code);
	});
	return fill(h("div", { class: "diff exact" }), rows);
}

/**
 * Leaves out a terminal's colours, and what a progress bar has written over.
 * @param {string} output
 */
export function plainOutput(output) {
	// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it is after
	const lines = output.replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, "").split(/\r*\n/);
	return lines
		.map((line) => line.slice(line.lastIndexOf("\r", line.length - 2) + 1))
		.join("\n")
		.trimEnd();
}

/**
 * @param {string} mimeType
 * @param {string} data
 * @param {string} alt
 */
export function imageView(mimeType, data, alt) {
	const image = h("img", { src: `data:${/^image\/\w+$/.test(mimeType) ? mimeType : "image/png"};base64,${data}` });
	image.alt = alt; // h would leave an empty one out
	return image;
}

/**
 * Returns the images and files among blocks, if there are any.
 * @param {Content} content
 */
export function attachedView(content) {
	if (typeof content === "string") return undefined;
	const parts = content.flatMap((block) => {
		if (block.type === "image") return [imageView(block.mimeType, block.data, "An attached image")];
		return block.type === "text" && block.file ? [h("span", { class: "chip" }, icon("file"), h("span", {}, block.file.name ?? "file"))] : [];
	});
	return parts.length > 0 ? fill(h("div", { class: "attached" }), parts) : undefined;
}
