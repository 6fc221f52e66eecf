// The row of a tool call: one line, which opens to all that went in and came out.

/** @import { Arguments, Call, Child, ToolResult } from "../api.js" */
/** @import { Row } from "./dom.js" */
/** @import { Outcome } from "./session.js" */

/**
 * @typedef {object} CallItem
 * @property {string} key
 * @property {"call"} kind
 * @property {string} name
 * @property {Arguments} [args] once the model has written them, and if that part is loaded
 * @property {Call} [open] until it ends
 * @property {Outcome} [outcome]
 * @property {Child} [child]
 * @property {"began" | "runs" | "ended"} [job] a job has a row where it began, one while it runs, and one for its notice
 * @property {() => void} [stop]
 */

import { button, fill, h, icon, setText, whenChanged } from "./dom.js";
import { attachedView, diffView, exactView, plainOutput } from "./exact.js";
import { Markdown } from "./markdown.js";
import { brief, count, dollars, linkTo, textOf } from "./words.js";

const peekLines = 4;
/** A longer diff stays folded. */
const openDiffLines = 40;

/**
 * @param {unknown} value
 * @param {string} name
 */
export function textField(value, name) {
	const field = typeof value === "object" && value !== null ? Reflect.get(value, name) : undefined;
	return typeof field === "string" ? field : undefined;
}

/** @type {Map<string, string[]>} The arguments that say what a built-in tool works on. */
const subjects = new Map([
	["bash", ["command"]],
	["read", ["path"]],
	["edit", ["path"]],
	["write", ["path"]],
	["ls", ["path"]],
	["grep", ["pattern", "path"]],
	["find", ["pattern", "path"]],
	["ask_user", ["question"]],
	["agent", ["description"]],
]);

/**
 * @param {string} name
 * @param {Arguments} [args]
 */
export function subjectOf(name, args = {}) {
	const named = subjects.get(name)?.flatMap((field) => textField(args, field) ?? []);
	return named?.join(" ") || (Object.keys(args).length > 0 ? JSON.stringify(args) : "");
}

/** @type {Record<Child["state"], string>} */
export const childStates = { queued: "in line", running: "working", waiting: "needs you", held: "held", ended: "ended" };

/**
 * @param {CallItem} item
 * @returns {[look: string, words: string]}
 */
function stateOf({ open, outcome, job, child }) {
	if (job === "began") return ["job", "went on as a job"];
	if (open?.ask) return ["asks", "needs you"];
	if (open && child) return [child.state === "waiting" ? "asks" : "runs", childStates[child.state]];
	if (open) return open.inLine ? ["idle", "in line"] : ["runs", open.detached ? "detached job" : job ? "job" : "running"];
	if (!outcome) return ["idle", ""];
	if (outcome.isError) return ["failed", job ? "job failed" : "failed"];
	const seconds = Math.round((outcome.durationMs ?? 0) / 1000);
	return ["done", job ? "job ended" : seconds > 0 ? `${seconds} s` : ""];
}

/** @returns {Row<CallItem>} */
export function callRow() {
	const mark = h("span", { class: "mark" });
	const name = h("b");
	const subject = h("span", { class: "subject" });
	const remark = h("span", { class: "remark" });
	const body = h("div", { class: "body" });
	const details = h("details", { toggle: () => draw() }, h("summary", {}, mark, name, subject, remark), body);
	const actions = h("div", { class: "actions" });
	const peek = h("pre", { class: "peek", "aria-hidden": "true" });
	const element = h("div", { class: "call" }, details, actions, peek);
	/** @type {CallItem} */
	let item;

	const drawMark = whenChanged((/** @type {string} */ look) => {
		element.dataset.state = look;
		fill(mark, [icon(look)]);
	});
	const drawSubject = whenChanged((/** @type {string} */ tool, /** @type {Arguments | undefined} */ args) => {
		setText(name, tool);
		setText(subject, brief(subjectOf(tool, args)));
	});
	const drawActions = whenChanged((/** @type {string | undefined} */ childId, /** @type {boolean} */ stops) => {
		const link = childId && h("a", { class: "button", href: linkTo(childId) }, "Open", h("span", { class: "unseen" }, ` ${item.child?.description}`));
		fill(actions, [link, stops && button("Stop job", () => item.stop?.())]);
	});
	const drawResult = whenChanged((/** @type {ToolResult | undefined} */ result, /** @type {boolean} */ peeks) => {
		const diff = textField(result?.details, "diff");
		if (diff && diff.split("\n").length <= openDiffLines) details.open = true;
		setText(peek, peeks && result ? plainOutput(outputOf(item, result)).split("\n").slice(-peekLines).join("\n") : "");
	});
	const drawBody = whenChanged((/** @type {Arguments | undefined} */ _args, /** @type {ToolResult | undefined} */ result) => {
		const before = body.querySelector(".output");
		const kept = before && before.scrollTop + before.clientHeight < before.scrollHeight - 4 ? before.scrollTop : undefined;
		fill(body, bodyOf(item, result));
		const after = body.querySelector(".output");
		if (after && (before || item.open)) after.scrollTop = kept ?? after.scrollHeight;
	});

	function draw() {
		const [look, words] = stateOf(item);
		const result = item.job === "began" ? undefined : (item.outcome?.result ?? item.open?.partialResult);
		drawMark(look);
		drawSubject(item.name, item.args);
		const { child } = item;
		const waiting = child?.pendingMessageCount && count(child.pendingMessageCount, "queued message");
		setText(remark, [words, waiting, child?.cost && dollars(child.cost)].filter(Boolean).join(" · "));
		drawActions(child?.sessionId, item.stop !== undefined);
		drawResult(result, look === "runs" || look === "failed");
		if (details.open) drawBody(item.args, result);
	}

	return {
		element,
		update(next) {
			item = next;
			draw();
		},
	};
}

/**
 * A sub-agent's report is framed for the model.
 * @param {CallItem} item
 * @param {ToolResult} result
 */
function outputOf({ name, outcome }, result) {
	const text = textOf(result.content);
	return (name === "agent" && !outcome?.isError && /\n<(report-\w+)>\n(.*)\n<\/\1>/s.exec(text)?.[2]) || text;
}

/**
 * @param {CallItem} item
 * @param {ToolResult} [result]
 */
function bodyOf(item, result) {
	const diff = textField(result?.details, "diff");
	if (diff) return [h("div", { class: "scrolls", tabindex: "0" }, diffView(diff))];
	const given = givenView(item);
	const output = result && outputOf(item, result);
	const parts = [given && h("div", { class: "scrolls given", tabindex: "0" }, given)];
	if (output && item.name === "agent" && item.outcome) {
		const report = new Markdown();
		report.show(output);
		return [...parts, report.element];
	}
	return [...parts, output && h("pre", { class: "scrolls output", tabindex: "0" }, plainOutput(output)), result && attachedView(result.content)];
}

/** @param {CallItem} item */
function givenView({ name, args }) {
	if (!args || Object.keys(args).length === 0) return undefined;
	if (name === "agent") return h("pre", {}, textField(args, "prompt") ?? JSON.stringify(args, null, 2));
	if (name === "write") return exactView(`${textField(args, "path")}\n\n${textField(args, "content")}`);
	return exactView(name === "bash" || Object.keys(args).length === 1 ? subjectOf(name, args) : JSON.stringify(args, null, 2));
}
