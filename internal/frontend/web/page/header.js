// Names the open session, says what it has cost, and renames or deletes it.

/** @import { Child, Inputs } from "../api.js" */
/** @import { Session } from "./session.js" */

import { ask } from "./dialog.js";
import { h, icon, iconButton, setText } from "./dom.js";
import { sessionsWithTyping } from "./drafts.js";
import { call, command, sessionPath } from "./http.js";
import { attempt, tell } from "./notices.js";
import { inherit } from "./outbox.js";
import { parentOf } from "./session.js";
import { brief, dollars, linkTo } from "./words.js";

export class Header {
	#title = h("h1", { dir: "auto" });
	#facts = h("p", { class: "about" });
	#others = h("span", { class: "badge", hidden: true });

	/**
	 * @param {Session} session
	 * @param {boolean} canDelete
	 */
	constructor(session, canDelete) {
		const parent = parentOf(session.id);
		const up = h("a", { class: `button bare ${parent ? "" : "to-list"}`, href: parent ? linkTo(parent) : "#" }, icon("left"), this.#others);
		up.ariaLabel = parent ? "Back to the parent" : "All sessions";
		this.element = h(
			"header",
			{},
			up,
			h("div", {}, this.#title, this.#facts),
			!parent && iconButton("edit", "Rename the session", () => attempt("Not renamed", () => rename(session))),
			!parent &&
				canDelete &&
				iconButton("delete", "Delete the session", () => attempt("Not deleted", () => remove(session, this.#title.textContent))),
		);
	}

	/**
	 * @param {Session} session
	 * @param {{title: string, child?: Child, others: number}} about with the count of other sessions that need the user
	 */
	show({ state, stats }, { title, child, others }) {
		const percent = stats?.contextUsage?.percent;
		const isUncertain = stats?.unreportedRequests || stats?.unpricedRequests;
		const cost = stats?.cost && `${isUncertain ? "at least " : ""}${dollars(stats.cost)}`;
		setText(this.#title, brief(title));
		setText(this.#facts, [child && "Sub-agent", cost, percent && `${Math.ceil(percent)}% of context`, state?.model.name].filter(Boolean).join(" · "));
		setText(this.#others, String(others));
		this.#others.hidden = others === 0;
	}
}

/** @param {Session} session */
async function rename({ id, state }) {
	const field = h("input", { type: "text", value: state?.sessionName, maxlength: "200", required: true, autofocus: true, autocomplete: "off" });
	if (await ask("Rename the session", "Rename", h("label", {}, h("span", {}, "Name"), field))) {
		await command(id, { type: "set_session_name", name: field.value });
	}
}

/**
 * @param {Session} session
 * @param {string} title
 */
async function remove({ id }, title) {
	const warning = h("p", {}, "“", h("bdi", {}, title), "” is stopped, and its conversation is gone for good. What it did to your files stays.");
	if (!(await ask("Delete this session?", "Delete", warning))) return;
	/** @type {Inputs} */
	const { inputs } = await call("DELETE", sessionPath(id));
	await inherit(id, inputs);
	if (sessionsWithTyping().has(id)) tell("What the agent had yet to hear will be in the editor of the next session that you open.");
	location.hash = "";
}
