// The inputs that wait, under headings that say when the model will hear them.

/** @import { Change, Input } from "../api.js" */
/** @import { Row } from "./dom.js" */
/** @import { Draft } from "./drafts.js" */
/** @import { Parcel } from "./outbox.js" */
/** @import { Session } from "./session.js" */
/** @typedef {{key: string, input: Input, previous?: Input, next?: Input, canHurry: boolean}} QueuedItem */
/** @typedef {{key: string, parcel: Parcel, shown?: Draft}} ParcelItem */

import { ask } from "./dialog.js";
import { button, h, iconButton, Rows, setText } from "./dom.js";
import { KeptField } from "./drafts.js";
import { command } from "./http.js";
import { attempt } from "./notices.js";
import { flush, parcelsOf, unsend, wantBack } from "./outbox.js";
import { senderOf } from "./transcript.js";
import { behaviors, brief, count, ways } from "./words.js";

/**
 * @template {{key: string}} Item
 * @param {string} way
 * @param {(item: Item) => Row<Item>} make
 */
function group(way, make) {
	const heading = h("h2");
	const rows = new Rows(h("ol"), make);
	const element = h("div", { "data-way": way }, heading, rows.element);
	return {
		element,
		/** @type {(title: string, items: Item[]) => void} */
		show(title, items) {
			element.hidden = items.length === 0;
			setText(heading, title);
			rows.show(items);
		},
	};
}

export class Queue {
	#id;
	#steering = group("steer", (/** @type {QueuedItem} */ item) => this.#queuedRow(item));
	#followUps = group("followUp", (/** @type {QueuedItem} */ item) => this.#queuedRow(item));
	#parcels = group("", (/** @type {ParcelItem} */ item) => this.#parcelRow(item));
	element = h("section", { class: "queue", "aria-label": "Queue" }, this.#steering.element, this.#followUps.element, this.#parcels.element);

	/** @param {string} id */
	constructor(id) {
		this.#id = id;
	}

	/** @param {Session} session */
	show(session) {
		const parcels = parcelsOf(this.#id);
		const leaving = new Set(parcels.filter(({ backTo }) => backTo).map(({ inputId }) => inputId));
		const waiting = session.queue.filter(({ inputId }) => !leaving.has(inputId));
		/** @param {Input[]} inputs */
		const items = (inputs) =>
			inputs.map((input, i) => ({ key: input.inputId, input, previous: inputs[i - 1], next: inputs[i + 1], canHurry: session.busy }));
		const steerWhen = !session.busy ? "when the agent goes on" : session.asks.some((open) => !open.background) ? "after you answer" : ways.steer.when;
		this.#steering.show(`To be heard ${steerWhen}`, items(waiting.filter(({ behavior }) => behavior !== "followUp")));
		this.#followUps.show(`To be heard ${ways.followUp.when}`, items(waiting.filter(({ behavior }) => behavior === "followUp")));

		/** @param {string} id */
		const hasArrived = (id) => session.origins.has(id) || session.left.has(id) || session.messages.some((m) => m.role === "user" && m.inputId === id);
		const under = parcels.filter(({ inputId, backTo }) => backTo || !hasArrived(inputId));
		const title = under.some(({ trouble }) => trouble) ? "Unconfirmed: tried again until the server answers" : "On its way";
		this.#parcels.show(
			title,
			under.map((parcel) => ({ key: parcel.inputId, parcel, shown: parcel.draft ?? draftIn(session, parcel.inputId) })),
		);
		this.element.hidden = waiting.length + under.length === 0;
	}

	/** @param {string} inputId */
	#takeBack(inputId) {
		void attempt("Not taken back", () => {
			wantBack(this.#id, inputId, this.#id);
			flush();
		});
	}

	/**
	 * @param {Input} input
	 * @param {Change} change
	 */
	#change(input, change) {
		return command(this.#id, { type: "edit_input", inputId: input.inputId, ...change });
	}

	/**
	 * @param {QueuedItem} item
	 * @returns {Row<QueuedItem>}
	 */
	#queuedRow(item) {
		/** @type {(moved?: Input, before?: Input) => unknown} */
		const move = (moved, before) => moved && before && attempt("Not moved", () => this.#change(moved, { before: before.inputId }));
		const isFollowUp = item.input.behavior === "followUp";
		const words = h("p", { class: "words", dir: "auto" });
		const about = h("p", { class: "about" });
		const up = iconButton("up", "Move earlier", () => move(item.input, item.previous));
		const down = iconButton("down", "Move later", () => move(item.next, item.input));
		const hurry = iconButton("hurry", isFollowUp ? `Hurry: ${ways.steer.when}` : `Hurry: ${ways.now.when}`, () =>
			attempt("Not hurried", () => this.#change(item.input, { behavior: isFollowUp ? "steer" : "now" })),
		);
		const edit = iconButton("edit", "Edit", () => this.#edit(item.input));
		const back = iconButton("back", "Take back", () => this.#takeBack(item.input.inputId));
		const actions = h("div", { class: "actions", role: "group" }, up, down, hurry, edit, back);
		return {
			element: h("li", {}, h("div", {}, words, about), actions),
			update(next) {
				item = next;
				const { text, typed, behavior, images = [], files = [] } = item.input;
				const isUrgent = behavior === "now" || behavior === "interrupt";
				actions.ariaLabel = brief(typed ?? text);
				setText(words, actions.ariaLabel);
				const attached = [images.length > 0 && count(images.length, "image"), ...files.map(({ name }) => name ?? "file")];
				setText(about, [isUrgent && ways[behavior].name, senderOf(item.input), ...attached].filter(Boolean).join(" · "));
				up.hidden = down.hidden = !item.previous && !item.next;
				up.ariaDisabled = String(!item.previous); // a disabled button would lose the focus
				down.ariaDisabled = String(!item.next);
				hurry.hidden = !item.canHurry || isUrgent;
			},
		};
	}

	/**
	 * @param {ParcelItem} item
	 * @returns {Row<ParcelItem>}
	 */
	#parcelRow({ parcel: { inputId }, shown }) {
		const about = h("p", { class: "about" });
		const back = iconButton("back", "Take back", () => this.#takeBack(inputId));
		const giveUp = button("Stop trying", () => attempt("Not put back", () => this.#giveUp(inputId)));
		return {
			element: h("li", {}, h("div", {}, h("p", { class: "words", dir: "auto" }, shown?.text), about), h("div", { class: "actions" }, back, giveUp)),
			update({ parcel: { behavior, backTo, trouble, draft } }) {
				const attached = draft?.attachments.map(({ name }) => name) ?? [];
				setText(about, [backTo ? "Being taken back" : behavior && ways[behavior].name, ...attached, trouble].filter(Boolean).join(" · "));
				back.hidden = backTo !== undefined;
				giveUp.hidden = !(backTo && trouble && draft);
			},
		};
	}

	/**
	 * A server that fails at everything must not keep the user's text from them.
	 * @param {string} inputId
	 */
	async #giveUp(inputId) {
		const warning = h("p", {}, "The server has not said what became of this message, so the agent may hear it all the same.");
		if (await ask("Put it back in the editor?", "Put it back", warning)) unsend({ sessionId: this.#id, inputId }, this.#id);
	}

	/**
	 * The queue does not wait for an edit. One that comes too late ends up in the editor, as what any field was left with does.
	 * @param {Input} input
	 */
	async #edit(input) {
		const field = h("textarea", { rows: "5", autofocus: true, dir: "auto" }, input.typed ?? input.text);
		const before = field.value;
		const kept = new KeptField(field, this.#id, input.inputId);
		const radios = behaviors.map((way) => h("input", { type: "radio", name: "way", value: way, checked: way === input.behavior }));
		const choices = behaviors.map((way, i) => h("label", { "data-way": way }, radios[i], h("b", {}, ways[way].name), ` ${ways[way].when}`));
		const parts = [h("label", {}, h("span", {}, "Message"), field), h("fieldset", {}, h("legend", {}, "The agent hears it"), ...choices)];
		const edit = async () => {
			const saves = await ask("Edit the message", "Save", ...parts);
			const behavior = behaviors.find((way, i) => radios[i]?.checked && way !== input.behavior);
			const message = field.value === before ? undefined : field.value;
			if (saves && (message !== undefined || behavior)) await this.#change(input, { message, behavior });
			return true;
		};
		await attempt("Not changed", () => kept.during(edit));
		this.element.dispatchEvent(new Event("released", { bubbles: true }));
	}
}

/**
 * @param {Session} session
 * @param {string} inputId
 */
function draftIn(session, inputId) {
	const input = session.queue.find((waiting) => waiting.inputId === inputId);
	return input && { text: input.typed ?? input.text, attachments: [] };
}
