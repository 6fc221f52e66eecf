// Says in the title, and in a notification, that an agent needs the user or has stopped.

/** @import { Session } from "../api.js" */
/** @import { Listing } from "./listing.js" */

import { button } from "./dom.js";
import { needsUser } from "./listing.js";
import { attempt, tell } from "./notices.js";
import { endings } from "./status.js";
import { linkTo, titleOf } from "./words.js";

/** Browsers have them only on https and loopback. */
const canNotify = "Notification" in window && "serviceWorker" in navigator;

/** @type {Promise<ServiceWorkerRegistration> | undefined} */
let registration;

/** A phone shows only a service worker's notifications. */
function worker() {
	if (!registration) {
		const policy = window.trustedTypes?.createPolicy("worker", { createScriptURL: () => "worker.js" });
		registration = navigator.serviceWorker.register(policy?.createScriptURL("") ?? "worker.js").then(() => navigator.serviceWorker.ready);
	}
	return registration;
}

export function notificationsButton() {
	const turnOn = async () => {
		if (!canNotify)
			return tell("This browser notifies only for a page on https or localhost, and on an iPhone only once it is on the home screen.", "warning");
		if ((await Notification.requestPermission()) !== "granted")
			return tell("Notifications are blocked. Allow them in the browser's settings for this site.", "warning");
		await worker();
		element.hidden = true;
		tell("While this page is open, it will notify you when an agent needs you or stops.");
	};
	const element = button("Turn on notifications", () => attempt("Notifications are still off", turnOn), "bare");
	element.hidden = canNotify && Notification.permission === "granted";
	return element;
}

export class Attention {
	/** @type {Map<string, Session>} */
	#before = new Map();
	/** @type {Map<string, () => Promise<void>>} the latest change to each session's notification, until it is begun */
	#due = new Map();
	#notifying = false;

	/**
	 * @param {Listing} listing
	 * @param {string} openId
	 */
	show(listing, openId) {
		const { needy, sessions = [] } = listing;
		const open = listing.find(openId.split("~")[0] ?? "");
		document.title = [needy.length > 0 && `(${needy.length}) Needs you`, open && titleOf(open), "midturn"].filter(Boolean).join(" · ");

		const before = this.#before;
		this.#before = new Map(sessions.map((session) => [session.id, session]));
		if (!canNotify || Notification.permission !== "granted") return;
		for (const session of sessions) {
			const was = before.get(session.id);
			const isWatched = session === open && !document.hidden && document.hasFocus();
			const news = newsOf(session);
			if (news === (was && newsOf(was)) || (!was && !needsUser(session))) continue;
			this.#due.set(session.id, () => notify(session, isWatched ? "" : news));
		}
		void this.#notifyInTurn();
	}

	/** One at a time, or a withdrawal could overtake what it withdraws. */
	async #notifyInTurn() {
		if (this.#notifying) return;
		this.#notifying = true;
		for (const [id, act] of this.#due) {
			this.#due.delete(id);
			await attempt("No notification", act);
		}
		this.#notifying = false;
	}
}

/** @param {Session} session */
function newsOf(session) {
	if (needsUser(session)) return "The agent needs you";
	return session.running || !session.stopped || session.stopped === "aborted" ? "" : endings[session.stopped];
}

/**
 * With no news, it withdraws what no longer holds.
 * @param {Session} session
 * @param {string} news
 */
async function notify(session, news) {
	const shower = await worker();
	for (const old of await shower.getNotifications({ tag: session.id })) old.close();
	if (news) await shower.showNotification(news, { body: titleOf(session), tag: session.id, data: linkTo(session.id) });
}
