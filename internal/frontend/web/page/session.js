// What the page knows of one session: a snapshot, and the events since. Only this file changes it.

/** @import * as Api from "../api.js" */
/** @typedef {Pick<Api.Input, "behavior" | "source" | "fromAgent">} Origin */
/** @typedef {{result: Api.ToolResult, isError?: boolean, durationMs?: number}} Outcome */

import { call, command, refetcher, sessionPath } from "./http.js";

const pageSize = 60;
/** While the reader is at the end, the page keeps no more messages than this. */
const mostMessages = 400;

/** @param {string} id */
export function parentOf(id) {
	return id.slice(0, Math.max(id.lastIndexOf("~"), 0));
}

export class Session {
	/** @type {Api.State | undefined} until the first snapshot */
	state;
	/** @type {Api.Message[]} */
	messages = [];
	/** How many messages come before those. */
	older = 0;
	/** @type {Api.AssistantMessage | undefined} while it streams */
	reply;
	/** @type {Map<string, Api.Call>} those that have yet to end, with the asks of its sub-agents */
	calls = new Map();
	/** @type {Map<string, Outcome>} of the calls that ended while the page watched, which is sooner than any message tells */
	outcomes = new Map();
	/** @type {Api.Input[]} */
	queue = [];
	/** @type {Map<string, Origin>} how inputs were sent */
	origins = new Map();
	/** @type {Set<string>} the inputs that the page saw leave the queue */
	left = new Set();
	/** @type {Api.Child[]} */
	children = [];
	/** @type {Api.Stats | undefined} */
	stats;
	/** @type {Api.RetryStartEvent | undefined} */
	retry;

	/** The entry before which the next older page ends, once a page has told. */
	#cursor = "";
	#changed;
	#fetch;

	/**
	 * @param {string} id
	 * @param {() => void} changed
	 * @param {AbortSignal} signal ends its fetching
	 */
	constructor(id, changed, signal) {
		this.id = id;
		this.#changed = changed;
		/** @type {<Value>(get: () => Promise<Value>, use: (value: Value) => void) => () => void} */
		const kept = (get, use) =>
			refetcher(
				get,
				(value) => {
					use(value);
					changed();
				},
				signal,
			);
		// No event has these whole.
		this.#fetch = {
			origins: kept(
				() => this.#findOrigins(),
				() => {},
			),
			queue: kept(
				() => /** @type {Promise<Api.Inputs>} */ (call("GET", sessionPath(id, "inputs"))),
				({ inputs }) => this.#setQueue(inputs),
			),
			line: kept(
				() => this.#findLine(),
				(line) => {
					for (const [callId, open] of this.calls) this.calls.set(callId, { ...open, inLine: line.includes(callId) });
				},
			),
			children: kept(
				() => /** @type {Promise<Api.Children>} */ (command(id, { type: "get_children" })),
				({ children }) => {
					this.children = children;
				},
			),
			stats: kept(
				() => /** @type {Promise<Api.Stats>} */ (command(id, { type: "get_session_stats" })),
				(stats) => {
					this.stats = stats;
				},
			),
		};
	}

	/** Whether an input must say when it is to be heard. */
	get busy() {
		return Boolean(this.state?.isStreaming || this.state?.isCompacting) || [...this.calls.values()].some((open) => !open.background);
	}

	get asks() {
		return [...this.calls.values()].filter((open) => open.ask);
	}

	get jobs() {
		return [...this.calls.values()].filter((open) => open.background && !open.sessionId);
	}

	/** Fetches what the events only hint at. */
	refresh() {
		// The first snapshot brings these two.
		if (this.state) {
			this.#fetch.queue();
			this.#fetch.line();
		}
		this.#fetch.children();
		this.#fetch.stats();
	}

	/** Asks which calls are in line. Only an ask holds one up for long enough to be seen. */
	async #findLine() {
		const hasLine = [...this.calls.values()].some(({ ask, inLine }) => inLine || (ask && this.calls.size > 1));
		if (!hasLine) return [];
		/** @type {Api.Calls} */
		const { calls } = await command(this.id, { type: "get_calls" });
		return calls.filter(({ inLine }) => inLine).map(({ toolCallId }) => toolCallId);
	}

	/** Asks how the inputs were sent that the page never saw waiting. One with attachments would come with them again, and is surely a person's. */
	async #findOrigins() {
		for (const message of this.messages.toReversed()) {
			if (message.role !== "user" || !message.inputId || this.origins.has(message.inputId)) continue;
			if (typeof message.content !== "string" && message.content.length > 1) continue;
			/** @type {Api.Inputs} */
			const { inputs } = await command(this.id, { type: "get_input", inputId: message.inputId });
			this.origins.set(message.inputId, originOf(inputs[0] ?? { behavior: "prompt" }));
		}
	}

	/**
	 * Takes a receipt's word that an input waits, so that it is never out of sight while the queue is being fetched.
	 * @param {Api.Input} input
	 */
	expect(input) {
		if (this.origins.has(input.inputId)) return;
		this.origins.set(input.inputId, input);
		if (input.state === "queued" && !this.left.has(input.inputId)) {
			this.queue = [...this.queue, input];
			this.#fetch.queue();
		}
		this.#changed();
	}

	/** @param {Api.Input[]} inputs */
	#setQueue(inputs) {
		this.queue = inputs.filter(({ inputId }) => !this.left.has(inputId));
		for (const input of inputs) this.origins.set(input.inputId, originOf(input));
	}

	/** @param {Api.Event} event */
	apply(event) {
		if (event.type === "snapshot") this.#startOver(event);
		else if (this.state) this.#change(this.state, event);
		this.#changed();
	}

	/** @param {Api.Snapshot} snapshot */
	#startOver({ state, messages, reply, calls, inputs }) {
		const isAgain = this.state !== undefined;
		const older = state.messageCount - messages.length;
		const joint = this.messages[older - this.older];
		if (joint && joint.timestamp === messages[0]?.timestamp && joint.role === messages[0].role) {
			this.messages = [...this.messages.slice(0, older - this.older), ...messages]; // the reader keeps the older pages
		} else {
			this.messages = messages;
			this.older = older;
			this.#cursor = "";
		}
		this.state = state;
		this.reply = reply;
		this.retry = undefined;
		this.calls = new Map(calls.map((open) => [open.toolCallId, open]));
		this.outcomes.clear();
		this.left.clear();
		this.#setQueue(inputs);
		this.#fetch.origins();
		if (isAgain) this.refresh();
	}

	/**
	 * @param {Api.State} state
	 * @param {Api.Event} event
	 */
	#change(state, event) {
		switch (event.type) {
			case "agent_start":
				state.isStreaming = true;
				this.retry = undefined;
				break;
			case "agent_settled":
				state.isStreaming = false;
				state.midturn.stopped = event.reason;
				this.retry = undefined;
				this.reply = undefined;
				break;
			case "auto_retry_start":
				this.retry = event;
				break;
			case "compaction_start":
			case "compaction_end":
				state.isCompacting = event.type === "compaction_start";
				break;
			case "session_info_changed":
				state.sessionName = event.name;
				break;
			case "message_start":
				if (event.message.role === "assistant") this.reply = { ...event.message, content: [] };
				break;
			case "message_update":
				if (this.reply) grow(this.reply.content, event.assistantMessageEvent);
				break;
			case "message_end":
				this.#add(event.message);
				break;
			case "input_update":
				if (event.state !== "queued") this.left.add(event.inputId);
				this.#setQueue(this.queue);
				this.#fetch.queue();
				break;
			case "queue_update":
				this.#fetch.queue();
				break;
			case "child_update":
				this.#fetch.children();
				this.#fetch.stats();
				break;
			default:
				this.#changeCall(event);
		}
	}

	/** @param {Api.Message} message */
	#add(message) {
		this.messages.push(message);
		if (message.role === "assistant") {
			this.reply = undefined;
			this.#fetch.stats();
		} else if (message.role === "user") {
			this.#fetch.origins();
		} else if (message.role === "toolResult" && !this.calls.get(message.toolCallId)?.background) {
			this.calls.delete(message.toolCallId);
		}
	}

	/** @param {Api.Event} event */
	#changeCall(event) {
		if (!("toolCallId" in event)) return;
		const id = event.toolCallId;
		const known = this.calls.get(id);
		switch (event.type) {
			case "tool_execution_start":
				this.calls.set(id, known ?? { toolCallId: id, toolName: event.toolName, args: event.args, state: "running" });
				break;
			case "tool_execution_update":
				if (known) this.calls.set(id, { ...known, partialResult: event.partialResult });
				break;
			case "tool_execution_end":
				if (known?.background) break; // this is its interim result
				this.calls.delete(id);
				this.outcomes.set(id, event);
				break;
			case "call_update":
				if (event.state === "done" || (event.sessionId && !event.ask)) this.calls.delete(id);
				else this.calls.set(id, { ...event, partialResult: known?.partialResult, inLine: known?.inLine });
				if (event.result && !event.sessionId) this.outcomes.set(id, { result: event.result, isError: event.isError });
		}
		if (event.type !== "tool_execution_update") this.#fetch.line();
	}

	async loadOlder() {
		const held = this.messages;
		const query = this.#cursor ? `last=${pageSize}&before=${encodeURIComponent(this.#cursor)}` : `last=${held.length + pageSize}`;
		/** @type {Api.Messages} */
		const { messages, page } = await call("GET", `${sessionPath(this.id, "messages")}?${query}`, undefined, 60_000);
		if (held !== this.messages || !page || page.older >= this.older) return; // a snapshot has come meanwhile
		this.messages = [...messages.slice(0, this.older - page.older), ...held];
		this.older = page.older;
		this.#cursor = page.firstId ?? "";
		this.#fetch.origins();
	}

	/** Lets go of old messages, which can be loaded again. */
	trim() {
		if (this.messages.length <= mostMessages) return;
		const dropped = this.messages.length - mostMessages / 2;
		for (const message of this.messages.slice(0, dropped)) {
			if (message.role === "toolResult") this.outcomes.delete(message.toolCallId);
		}
		this.messages = this.messages.slice(dropped);
		this.older += dropped;
		this.#cursor = "";
	}
}

/**
 * @param {Api.Block[]} blocks of the reply that streams
 * @param {Api.ReplyUpdate} update
 */
function grow(blocks, update) {
	const at = update.contentIndex;
	const block = blocks[at];
	switch (update.type) {
		case "text_delta":
			blocks[at] = { type: "text", text: (block?.type === "text" ? block.text : "") + update.delta };
			break;
		case "thinking_delta":
			blocks[at] = { type: "thinking", thinking: (block?.type === "thinking" ? block.thinking : "") + update.delta };
			break;
		case "toolcall_start":
			blocks[at] = { type: "toolCall", id: update.id ?? "", name: update.toolName ?? "" };
			break;
		case "toolcall_end":
			blocks[at] = update.toolCall;
	}
}

/** @type {(input: Origin) => Origin} */
const originOf = ({ behavior, source, fromAgent }) => ({ behavior, source, fromAgent });
