// The browsers that are signed in, each of which can be signed out.

/** @import { Login, Logins } from "../api.js" */

import { ask } from "./dialog.js";
import { button, h } from "./dom.js";
import { call } from "./http.js";
import { messageOf } from "./notices.js";
import { token } from "./storage.js";
import { ago } from "./words.js";

export async function showBrowsers() {
	/** @type {Logins} */
	const { logins } = await call("GET", "v1/logins");
	await ask("Signed-in browsers", "", h("p", {}, "Each of these can do all that you can."), h("ul", { class: "browsers" }, ...logins.map(loginRow)));
}

/** @param {Login} login */
function loginRow({ id, agent = "", created, current }) {
	const system = /iPhone|iPad|Android|Windows|Mac|Linux/g.exec(agent.replace("Linux; Android", "Android"))?.[0];
	const browser = ["Firefox", "Edg", "Chrome", "Safari"].find((name) => agent.includes(name))?.replace("Edg", "Edge") ?? "A browser";
	const about = h("p", { class: "about", role: "status" }, `${current ? "This one · " : ""}signed in ${ago(created)}`);
	const signOut = async () => {
		try {
			await call("DELETE", `v1/logins/${encodeURIComponent(id)}`);
			if (current) token.set(undefined);
			about.textContent = "Signed out";
			out.ariaDisabled = "true";
		} catch (error) {
			about.textContent = `Not signed out: ${messageOf(error)}`;
		}
	};
	const out = button("Sign out", signOut);
	return h("li", {}, h("div", {}, h("b", { title: agent }, system ? `${browser} on ${system}` : browser), about), out);
}
