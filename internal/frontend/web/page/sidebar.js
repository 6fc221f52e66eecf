// The list of sessions.

/** @import { Session } from "../api.js" */
/** @import { Row } from "./dom.js" */
/** @import { Listing } from "./listing.js" */
/** @typedef {{key: string, session: Session, isOpen: boolean}} SessionItem */

import { notificationsButton } from "./attention.js";
import { showBrowsers } from "./browsers.js";
import { button, h, icon, Rows, setText } from "./dom.js";
import { draftOf, isEmpty } from "./drafts.js";
import { needsUser } from "./listing.js";
import { attempt } from "./notices.js";
import { parcelsOf } from "./outbox.js";
import { endings } from "./status.js";
import { ago, linkTo, titleOf } from "./words.js";

export class Sidebar {
	#rows = new Rows(h("ul"), sessionRow);
	#none = h("p", { class: "about", hidden: true }, "No sessions yet.");
	#more;

	/**
	 * @param {Listing} listing
	 * @param {(() => void) | undefined} create unless the sessions are a terminal's
	 */
	constructor(listing, create) {
		this.#more = button("Show more", () => listing.showMore(), "older");
		this.#more.hidden = true;
		const browsers = button("Browsers", () => attempt("Not listed", showBrowsers), "bare");
		this.element = h(
			"nav",
			{ "aria-label": "Sessions" },
			h(
				"div",
				{ class: "head" },
				h("h1", {}, icon("midturn"), "midturn"),
				create && h("button", { type: "button", click: create }, icon("plus"), "New session"),
			),
			h("div", { class: "list" }, this.#none, this.#rows.element, this.#more),
			h("div", { class: "foot" }, notificationsButton(), browsers),
		);
	}

	/**
	 * @param {Listing} listing
	 * @param {string} openId
	 */
	show({ sessions, hasMore }, openId) {
		this.#none.hidden = sessions?.length !== 0;
		this.#more.hidden = !hasMore;
		this.#rows.show(sessions?.map((session) => ({ key: session.id, session, isOpen: session.id === openId.split("~")[0] })) ?? []);
	}
}

/**
 * @param {Session} session
 * @returns {[look: string, words: string]}
 */
function stateOf(session) {
	if (needsUser(session)) return ["asks", "Needs you"];
	if (session.running) return ["runs", "Working"];
	if (!session.stopped) return ["idle", ""];
	return [session.stopped === "done" ? "done" : session.stopped === "error" ? "failed" : "held", endings[session.stopped]];
}

/**
 * @param {SessionItem} item
 * @returns {Row<SessionItem>}
 */
function sessionRow({ key }) {
	const title = h("b", { dir: "auto" });
	const about = h("span", { class: "about" });
	const link = h("a", { href: linkTo(key) }, h("span", { class: "dot" }), title, about);
	return {
		element: h("li", {}, link),
		update({ session, isOpen }) {
			const [look, words] = stateOf(session);
			const unsent = parcelsOf(key).some(({ trouble }) => trouble) ? "Unconfirmed message" : !isOpen && !isEmpty(draftOf(key)) && "Draft";
			link.dataset.state = look;
			link.ariaCurrent = isOpen ? "page" : null;
			setText(title, titleOf(session));
			setText(about, [words, unsent, session.modified && ago(session.modified)].filter(Boolean).join(" · "));
		},
	};
}
