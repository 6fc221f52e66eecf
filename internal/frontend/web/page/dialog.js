/** @import { Part } from "./dom.js" */

import { button, h } from "./dom.js";

/**
 * Shows a modal dialog, and reports whether the user chose its action. With no action it can only be closed.
 * @param {string} title
 * @param {string} action
 * @param {Part[]} parts
 * @returns {Promise<boolean>}
 */
export function ask(title, action, ...parts) {
	const choices = h(
		"div",
		{ class: "choices" },
		button(action ? "Cancel" : "Close", () => dialog.close()),
		action && h("button", { class: action === "Delete" ? "danger" : "primary" }, action),
	);
	const form = h("form", {}, h("h2", {}, title), ...parts, choices);
	const dialog = h("dialog", { "aria-label": title }, form);
	form.addEventListener("submit", (event) => {
		event.preventDefault();
		dialog.close(action);
	});
	document.body.append(dialog);
	dialog.showModal();
	return new Promise((resolve) => {
		dialog.addEventListener("close", () => {
			dialog.remove();
			resolve(dialog.returnValue !== "");
		});
	});
}
