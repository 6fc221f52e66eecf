// Turns a session's messages into rows.

/** @import * as Api from "../api.js" */
/** @import { CallItem } from "./call.js" */
/** @import { Row } from "./dom.js" */
/** @import { Origin, Outcome, Session } from "./session.js" */

/** @typedef {{key: string, kind: "said", message: Api.UserMessage, origin?: Origin, isTask: boolean}} SaidItem */
/** @typedef {{key: string, kind: "prose" | "thinking" | "note" | "ending", text: string, title?: string}} TextItem */
/** @typedef {SaidItem | TextItem | CallItem} Item */

import { callRow, textField } from "./call.js";
import { h, Rows, setText } from "./dom.js";
import { attachedView } from "./exact.js";
import { Markdown } from "./markdown.js";
import { parentOf } from "./session.js";
import { brief, textOf, ways } from "./words.js";

/** A longer input is folded. */
const longInput = 1200;

export class Transcript {
	#rows = new Rows(h("div", { class: "transcript" }), makeRow);
	element = this.#rows.element;

	/** @param {Session} session */
	show(session) {
		this.#rows.show(new Items(session).list);
	}
}

/** @type {WeakMap<Api.Message, Outcome>} so that a row can tell that its outcome is the same */
const outcomes = new WeakMap();

/**
 * @param {Api.Message} message
 * @param {() => Outcome} read
 */
function outcomeIn(message, read) {
	if (!outcomes.has(message)) outcomes.set(message, read());
	return outcomes.get(message);
}

/**
 * @param {Session} session
 * @param {string} id
 * @param {Api.Arguments} [args]
 */
export function childOf(session, id, args) {
	return session.children.find(({ toolCallId }) => toolCallId === id || toolCallId === textField(args, "id"));
}

class Items {
	/** @type {Item[]} */
	list = [];
	/** @type {Map<string, CallItem>} */
	#calls = new Map();
	#session;

	/** @param {Session} session */
	constructor(session) {
		this.#session = session;
		const messages = session.reply ? [...session.messages, session.reply] : session.messages;
		for (const [i, message] of messages.entries()) this.#add(message, session.older + i);
	}

	/**
	 * @param {Api.Message} message
	 * @param {number} position
	 */
	#add(message, position) {
		const key = `${position} ${message.role} ${message.timestamp}`;
		switch (message.role) {
			case "user": {
				const origin = this.#session.origins.get(message.inputId ?? "");
				this.list.push({ key, kind: "said", message, origin, isTask: position === 0 && parentOf(this.#session.id) !== "" });
				break;
			}
			case "assistant":
				this.#addReply(message, position);
				break;
			case "toolResult":
				this.#addResult(message, key);
				break;
			case "custom":
				this.#addNote(message, key);
				break;
			case "bashExecution": {
				const { command, output, exitCode } = message;
				const outcome = outcomeIn(message, () => ({
					result: { content: [{ type: "text", text: `$ ${command}\n${output}` }] },
					isError: Boolean(exitCode),
				}));
				this.list.push({ key, kind: "call", name: `! ${brief(command)}`, outcome });
				break;
			}
			case "compactionSummary":
				this.list.push({ key, kind: "note", title: "A summary stands for the earlier conversation", text: message.summary });
				break;
			case "branchSummary":
				this.list.push({ key, kind: "note", title: "A summary of another branch", text: message.summary });
		}
	}

	/**
	 * @param {Api.AssistantMessage} reply
	 * @param {number} position
	 */
	#addReply(reply, position) {
		for (const [i, block] of reply.content.entries()) {
			const key = `${position}.${i} ${block?.type}`;
			if (block?.type === "text" && block.text.trim()) this.list.push({ key, kind: "prose", text: block.text });
			if (block?.type === "thinking" && block.thinking.trim()) this.list.push({ key, kind: "thinking", title: "Thinking", text: block.thinking });
			if (block?.type === "toolCall") this.#addCall(`${key} ${block.id}`, block.id, block.name, block.arguments);
		}
		const ending = endingOf(reply);
		if (ending) this.list.push({ key: `${position} ending`, kind: "ending", text: ending });
	}

	/**
	 * @param {string} key
	 * @param {string} id
	 * @param {string} name
	 * @param {Api.Arguments} [args]
	 */
	#addCall(key, id, name, args) {
		const open = this.#session.calls.get(id);
		const child = name === "agent" ? childOf(this.#session, id, args) : undefined;
		/** @type {CallItem} */
		const item = { key, kind: "call", name, args, open, child, outcome: this.#session.outcomes.get(id), job: open?.background ? "began" : undefined };
		this.#calls.set(id, item);
		this.list.push(item);
		return item;
	}

	/**
	 * @param {Api.ToolResultMessage} message
	 * @param {string} key
	 */
	#addResult(message, key) {
		const item = this.#calls.get(message.toolCallId) ?? this.#addCall(key, message.toolCallId, message.toolName);
		const isInterim = message.details instanceof Object && "midturn.job" in message.details;
		if (!isInterim) item.outcome ??= outcomeIn(message, () => ({ result: message, isError: message.isError }));
		else item.job = item.outcome ? "ended" : "began"; // the notice of a detached job may never come
	}

	/**
	 * @param {Api.CustomMessage} message
	 * @param {string} key
	 */
	#addNote(message, key) {
		const text = textOf(message.content);
		if (message.customType !== "midturn.job") {
			if (message.display !== false && text) this.list.push({ key, kind: "note", title: brief(text), text });
			return;
		}
		const id = textField(message.details, "toolCallId") ?? "";
		const began = this.#calls.get(id);
		if (began) began.job = "began";
		const outcome =
			this.#session.outcomes.get(id) ??
			outcomeIn(message, () => ({
				result: { content: [{ type: "text", text: text.slice(text.indexOf("\n\n") + 2, text.lastIndexOf("\n")) }] }, // within its frame
				isError: message.details instanceof Object && Reflect.get(message.details, "isError") === true,
			}));
		const name = textField(message.details, "toolName") ?? "job";
		this.list.push({ key, kind: "call", name, args: began?.args, child: began?.child, outcome, job: "ended" });
	}
}

/** @param {Api.AssistantMessage} reply */
function endingOf({ stopReason, interrupted, errorMessage }) {
	if (interrupted) return "Cut short.";
	if (stopReason === "aborted") return "Stopped.";
	if (stopReason === "length") return "Cut off at the limit on a reply's length.";
	return stopReason === "error" ? `The request failed: ${errorMessage ?? "no reason was given"}` : "";
}

/**
 * A key stands for one kind of item, so a row is only ever given its own.
 * @param {Item} item
 * @returns {Row<Item>}
 */
function makeRow(item) {
	const row = item.kind === "call" ? callRow() : item.kind === "said" ? saidRow(item) : textRow(item);
	return /** @type {Row<Item>} */ (row);
}

/**
 * @param {SaidItem} item
 * @returns {Row<SaidItem>}
 */
function saidRow({ message }) {
	const text = textOf(message.content);
	const label = h("p", { class: "label" });
	const words = h("p", { class: "words", dir: "auto" }, text);
	const folded = text.length > longInput && h("details", {}, h("summary", {}, brief(text)), words);
	const element = h(
		"div",
		{ class: "said" },
		h("h2", { class: "unseen" }, "Message"),
		label,
		text && (folded || words),
		attachedView(message.content),
	);
	return {
		element,
		update({ origin, isTask }) {
			const behavior = origin?.behavior === "prompt" ? undefined : origin?.behavior;
			const labels = isTask ? ["Task"] : [behavior && `${ways[behavior].name} · delivered`, origin && senderOf(origin)];
			element.dataset.way = behavior ?? "";
			setText(label, labels.filter(Boolean).join(" · "));
		},
	};
}

/** @param {Origin} origin */
export function senderOf({ source, fromAgent }) {
	if (fromAgent) return "from the agent";
	return source && source !== "web" ? `from ${brief(source)}` : "";
}

/**
 * @param {TextItem} item
 * @returns {Row<TextItem>}
 */
function textRow({ kind, title }) {
	if (kind === "ending") {
		const element = h("p", { class: "ending" });
		return { element, update: ({ text }) => setText(element, text) };
	}
	const markdown = new Markdown();
	if (kind === "prose") {
		return {
			element: h("div", { class: "prose" }, h("h2", { class: "unseen" }, "Agent"), markdown.element),
			update: ({ text }) => markdown.show(text),
		};
	}
	let latest = "";
	const element = h("details", { class: "note", toggle: () => markdown.show(latest) }, h("summary", {}, title), markdown.element);
	return {
		element,
		update({ text }) {
			latest = text;
			if (element.open) markdown.show(text);
		},
	};
}
