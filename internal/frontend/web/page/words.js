// How the page names things.

/** @import { Behavior, Content, Session } from "../api.js" */

/** @type {Record<Behavior, {name: string, when: string, keys?: string}>} */
export const ways = {
	steer: { name: "Steer", when: "after the current step", keys: "Enter" },
	followUp: { name: "Follow up", when: "when the work is done", keys: "Alt+Enter" },
	now: { name: "Now", when: "at once; tools go on", keys: "Control+S" },
	interrupt: { name: "Interrupt", when: "at once; kills tools" },
};

export const behaviors = /** @type {Behavior[]} */ (Object.keys(ways));

/**
 * @param {number} n
 * @param {string} noun
 */
export function count(n, noun) {
	return `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
}

/** @param {number} cost */
export function dollars(cost) {
	return `$${cost.toFixed(cost < 0.01 ? 4 : 2)}`;
}

/** @param {string} time */
export function ago(time) {
	const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
	if (minutes < 1) return "just now";
	if (minutes < 60) return `${minutes} min ago`;
	if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
	return new Date(time).toLocaleDateString(undefined, { month: "short", day: "numeric" });
}

/**
 * Returns one short line, with a mark in place of what would not show or would turn the rest around.
 * @param {string} text
 */
export function brief(text) {
	const line = text
		.slice(0, 1000)
		.trim()
		.replace(/\s+/g, " ")
		.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
	return line.length > 200 ? `${line.slice(0, 200)}…` : line;
}

/** @param {Session} session */
export function titleOf(session) {
	return brief(session.name || session.title || "New session");
}

/** @param {Content} content */
export function textOf(content) {
	if (typeof content === "string") return content;
	return content.flatMap((block) => (block.type === "text" && !block.file ? [block.text] : [])).join("\n");
}

/** @param {string} id */
export function linkTo(id) {
	return `#${new URLSearchParams({ session: id })}`;
}
