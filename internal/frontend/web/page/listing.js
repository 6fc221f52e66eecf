// The sessions, as the server last listed them: those that need the user first.

/** @import * as Api from "../api.js" */

import { call } from "./http.js";
import { messageOf } from "./notices.js";
import { nap } from "./wake.js";

const pollEvery = 4000;
const step = 100;
const most = 1000;

/** @param {Api.Session} session */
export function needsUser(session) {
	return Boolean(session.asks);
}

export class Listing {
	/** @type {Api.Session[] | undefined} until the first answer */
	sessions;
	hasMore = false;
	/** Why the last try failed, if it did. */
	trouble = "";
	#limit = step;
	#due = new AbortController();

	get needy() {
		return this.sessions?.filter(needsUser) ?? [];
	}

	/** @param {string} id */
	find(id) {
		return this.sessions?.find((session) => session.id === id);
	}

	refresh() {
		this.#due.abort();
	}

	showMore() {
		this.#limit = Math.min(this.#limit + step, most);
		this.refresh();
	}

	/**
	 * @param {() => void} changed
	 * @param {AbortSignal} signal
	 */
	async poll(changed, signal) {
		while (!signal.aborted) {
			this.#due = new AbortController();
			try {
				/** @type {Api.Listing} */
				const { sessions, more } = await call("GET", `v1/sessions?order=recent&limit=${this.#limit}`);
				this.sessions = sessions;
				this.hasMore = Boolean(more) && this.#limit < most;
				this.trouble = "";
			} catch (error) {
				this.trouble = messageOf(error);
			}
			if (signal.aborted) return;
			changed();
			if (!this.#due.signal.aborted) await nap(pollEvery, this.#due.signal);
		}
	}
}
