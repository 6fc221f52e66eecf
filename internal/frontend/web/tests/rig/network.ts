import type { Page, Route } from "@playwright/test";
import { within } from "./patience.ts";

/** A request of the page's that goes nowhere until the test says so. */
export class Caught {
	readonly #route: Route;
	#response?: Awaited<ReturnType<Route["fetch"]>>;

	constructor(route: Route) {
		this.#route = route;
	}

	/** Has the server carry it out, and keeps the response back. */
	async arrive(): Promise<void> {
		this.#response = await this.#route.fetch();
	}

	/** Has the server get it only now, whatever has become of its sender. Returns the status. */
	async arriveLate(): Promise<number> {
		const request = this.#route.request();
		const { authorization = "" } = request.headers();
		const headers = { authorization, "Content-Type": "application/json", Connection: "close" };
		return (await fetch(request.url(), { method: request.method(), headers, body: request.postData() })).status;
	}

	/** Lets the request, or its response, go on. */
	release(): Promise<void> {
		return this.#response ? this.#route.fulfill({ response: this.#response }) : this.#route.continue();
	}

	/** Breaks its connection. */
	lose(): Promise<void> {
		return this.#route.abort();
	}
}

/** Catches the next request whose method, URL and body, with spaces between, match. The result waits for it. */
export async function intercept(page: Page, pattern: RegExp): Promise<() => Promise<Caught>> {
	const caught = Promise.withResolvers<Caught>();
	let isDone = false;
	await page.route("**/v1/sessions/**", (route) => {
		const request = route.request();
		if (isDone || !pattern.test(`${request.method()} ${request.url()} ${request.postData() ?? ""}`)) {
			return route.fallback();
		}
		isDone = true;
		caught.resolve(new Caught(route));
	});
	return () => within(caught.promise, () => `a request like ${pattern}`);
}

export const sending = /^POST \S+\/inputs /;
export const takingBack = /take_back_input/;
export const stopping = /^POST \S+\/stop /;
