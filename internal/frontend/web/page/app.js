// The page of a browser that is signed in: the list, and the session that the address names.

/** @import { Server, Session } from "../api.js" */

import { Attention } from "./attention.js";
import { Conversation } from "./conversation.js";
import { button, byId, fill, h, setText } from "./dom.js";
import { sessionsWithTyping } from "./drafts.js";
import { call } from "./http.js";
import { Listing } from "./listing.js";
import { attempt } from "./notices.js";
import { flush } from "./outbox.js";
import { Sidebar } from "./sidebar.js";
import { watchStorage } from "./storage.js";
import { linkTo } from "./words.js";

export class App {
	#listing = new Listing();
	#attention = new Attention();
	#main = h("main");
	#sidebar;
	#isTerminal;
	/** @type {Conversation | undefined} */
	#conversation;
	#streamTrouble = "";
	/** A terminal has one session at a time, which opens by itself: at first, and when the terminal moves on. */
	#wantsOnlySession;

	/**
	 * @param {Server} server
	 * @param {AbortSignal} signal ends it
	 */
	constructor(server, signal) {
		this.#isTerminal = server.kind === "terminal";
		this.#wantsOnlySession = this.#isTerminal && !openId();
		this.#sidebar = new Sidebar(this.#listing, this.#isTerminal ? undefined : () => this.#create());
		this.element = fill(byId("app", HTMLElement), [this.#sidebar.element, this.#main]);
		addEventListener("hashchange", () => this.#route(), { signal });
		signal.addEventListener("abort", () => this.#conversation?.close());
		watchStorage(() => this.#sidebar.show(this.#listing, openId()), signal);
		this.#route();
		void this.#listing.poll(() => this.#listed(), signal);
		flush();
	}

	#route() {
		const id = openId();
		if (id && id === this.#conversation?.id) return;
		this.element.dataset.view = id ? "session" : "list";
		if (!id) {
			const create = !this.#isTerminal && button("New session", () => this.#create(), "primary");
			this.#showInstead(
				h("h2", {}, "An agent that you can talk to while it works"),
				h("p", {}, "Open a session to watch it, steer it and answer it."),
				create,
			);
			this.#listing.refresh();
		} else {
			this.#conversation?.close();
			this.#conversation = new Conversation(id, {
				listing: this.#listing,
				canDelete: !this.#isTerminal,
				connection: (trouble) => {
					this.#streamTrouble = trouble;
					if (this.#listing.trouble) this.#listing.refresh();
					this.#showConnection();
				},
				gone: () => this.#gone(id),
			});
			fill(this.#main, [this.#conversation.element]);
			this.#conversation.start();
		}
		this.#showListing();
	}

	/** @param {import("./dom.js").Part[]} parts */
	#showInstead(...parts) {
		this.#conversation?.close();
		this.#conversation = undefined;
		fill(this.#main, [h("div", { class: "screen" }, ...parts)]);
	}

	/** @param {string} id */
	#gone(id) {
		const kept = sessionsWithTyping().has(id) && h("p", {}, "What you wrote for it will be in the editor of the next session that you open.");
		this.#showInstead(h("h1", {}, "This session is gone"), kept, h("a", { class: "button", href: "#" }, "All sessions"));
		this.#wantsOnlySession = this.#isTerminal;
		this.#listing.refresh();
	}

	#listed() {
		const only = this.#listing.sessions?.[0];
		if (this.#wantsOnlySession && only && only.id !== openId()) {
			this.#wantsOnlySession = false;
			location.replace(linkTo(only.id));
		}
		this.#showConnection();
		this.#showListing();
		this.#conversation?.redraw();
		if (document.hasFocus()) flush(); // a tab that was closed may have left some
	}

	#showListing() {
		this.#sidebar.show(this.#listing, openId());
		this.#attention.show(this.#listing, openId());
	}

	#showConnection() {
		const trouble = this.#streamTrouble || this.#listing.trouble;
		setText(byId("connection", HTMLElement), trouble && `Offline, retrying. ${trouble}`);
		this.element.classList.toggle("offline", trouble !== "");
	}

	#create() {
		void attempt("No session was made", async () => {
			/** @type {Session} */
			const { id } = await call("POST", "v1/sessions", {});
			location.hash = linkTo(id);
		});
	}
}

function openId() {
	return new URLSearchParams(location.hash.slice(1)).get("session") ?? "";
}
