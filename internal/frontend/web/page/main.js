// Signs the browser in, and runs the app for as long as it is.

/** @import { BrowserToken, Server } from "../api.js" */
/** @import { Part } from "./dom.js" */

import { App } from "./app.js";
import { byId, fill, h, icon, setText } from "./dom.js";
import { call, Refused, refusedAs, retryAfter } from "./http.js";
import { messageOf } from "./notices.js";
import { token, watchStorage } from "./storage.js";
import { nap } from "./wake.js";

let running = new AbortController();
/** @type {string | undefined} */
let runningAs;

/** @param {Part[]} parts */
function showScreen(...parts) {
	const app = fill(byId("app", HTMLElement), [h("main", { class: "screen" }, icon("midturn"), ...parts)]);
	app.dataset.view = "";
}

/** @param {string} title */
function showSignedOut(title) {
	document.title = "Signed out · midturn";
	showScreen(
		h("h1", {}, title),
		h("p", {}, "A link signs one browser in, once, within five minutes. For a new one:"),
		h(
			"ul",
			{},
			h("li", {}, "in midturn's terminal, type ", h("code", {}, "/web"), ";"),
			h("li", {}, "where ", h("code", {}, "midturn serve"), " runs, press Enter;"),
			h("li", {}, "or send ", h("code", {}, "POST /v1/logins"), " with the server's token."),
		),
	);
}

/**
 * Tries until the server answers.
 * @template Answer
 * @param {() => Promise<Answer>} request
 * @param {AbortSignal} signal
 */
async function persist(request, signal) {
	for (;;) {
		try {
			return await request();
		} catch (error) {
			if (error instanceof Refused || signal.aborted) throw error;
			showScreen(h("h1", {}, "Offline, retrying"), h("p", {}, messageOf(error)));
			await nap(retryAfter, signal);
		}
	}
}

/** Takes a link's code out of the address, where the history would keep it. */
function takeCode() {
	const fragment = new URLSearchParams(location.hash.slice(1));
	const code = fragment.get("code");
	fragment.delete("code");
	if (code) history.replaceState(null, "", fragment.size > 0 ? `#${fragment}` : location.pathname);
	return code;
}

/** @param {string | null} code */
async function run(code) {
	running.abort();
	running = new AbortController();
	const { signal } = running;
	setText(byId("connection", HTMLElement), "");
	for (const dialog of document.querySelectorAll("dialog")) dialog.remove(); // to close one would cancel it, and drop its text
	runningAs = token.get();
	try {
		if (code) {
			const redeem = () => /** @type {Promise<BrowserToken>} */ (call("POST", "v1/logins/redeem", { code }));
			// A browser that is signed in may well open its link again.
			runningAs = await persist(redeem, signal).then(
				(redeemed) => redeemed.token,
				(error) => (runningAs && refusedAs(error, "unauthorized") ? runningAs : Promise.reject(error)),
			);
			token.set(runningAs);
		}
		if (!runningAs) return showSignedOut("Sign in with a link");
		const server = await persist(() => /** @type {Promise<Server>} */ (call("GET", "v1/server")), signal);
		if (!signal.aborted) new App(server, signal);
	} catch (error) {
		if (signal.aborted) return;
		if (refusedAs(error, "unauthorized")) showSignedOut("This link is used up, or too old");
		else showScreen(h("h1", {}, "The server turns this page away"), h("p", {}, messageOf(error)));
	}
}

addEventListener("hashchange", () => {
	const code = takeCode();
	if (code) void run(code);
});
watchStorage(() => token.get() === runningAs || run(null));
navigator.serviceWorker?.addEventListener("message", ({ data }) => {
	location.hash = data;
});
void run(takeCode());
