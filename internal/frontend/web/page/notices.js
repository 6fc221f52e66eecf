// Short words to the user that are no part of a conversation.

import { byId, h, iconButton } from "./dom.js";

const mostNotices = 3;
const shownFor = 6000;

/** @param {unknown} error */
export function messageOf(error) {
	return error instanceof Error ? error.message : String(error);
}

/**
 * Shows a notice. One that is not mere information stays until it is dismissed.
 * @param {string} text
 * @param {"info" | "warning" | "error"} [level]
 */
export function tell(text, level = "info") {
	const list = byId("notices", HTMLElement);
	for (const other of [...list.children]) if (other.textContent === text) other.remove();
	const notice = h(
		"div",
		{ class: `notice ${level}` },
		h("p", {}, text),
		iconButton("close", "Dismiss", () => notice.remove()),
	);
	list.append(notice);
	if (list.children.length > mostNotices) list.firstElementChild?.remove();
	if (level === "info") setTimeout(() => notice.remove(), shownFor);
}

/**
 * Tells only a screen reader, of what others see happen.
 * @param {string} text
 */
export function announce(text) {
	const log = byId("announcements", HTMLElement);
	log.append(h("p", {}, text));
	if (log.children.length > mostNotices) log.firstElementChild?.remove();
}

/**
 * Carries out what the user asked for, and says so if that fails.
 * @param {string} failure
 * @param {() => unknown} act
 */
export async function attempt(failure, act) {
	try {
		await act();
	} catch (error) {
		tell(`${failure}: ${messageOf(error)}`, "error");
	}
}
