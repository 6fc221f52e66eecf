// Makes the README's picture of the page: one session, on a desktop and on a phone. Only the model's words are scripted.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { chromium, expect } from "@playwright/test";
import { launchOptions, screens } from "./rig/browser.ts";
import { Model } from "./rig/model.ts";
import { Server } from "./rig/server.ts";

const model = await Model.start();
const server = await Server.start(model, { flags: ["--ask", "edit"] });
const browser = await chromium.launch(launchOptions());
const desktop = await browser.newPage({ viewport: { width: 1040, height: 844 }, deviceScaleFactor: 1.5, reducedMotion: "reduce" });
const phone = await browser.newPage({ ...screens.phone, deviceScaleFactor: 1.5, colorScheme: "dark", reducedMotion: "reduce" });

async function begin(message: string) {
	const { id } = await server.api("POST /v1/sessions");
	await server.api("POST /v1/sessions/{id}/inputs", { id, body: { message } });
	return { id, request: await model.next() };
}

(await begin("Explain the build")).request.say("It is one `go build`.");
await begin("Port the importer to v2");

writeFileSync(join(server.work, "backoff.go"), "func Seconds(try int) int {\n\treturn 1 << try\n}\n");
const { id, request } = await begin("Retries take for ever. Find out why.");
request.call("read", { path: "backoff.go" });
const next = await model.next();
next.stream("The wait doubles **with no bound**, so the tenth try waits 17 minutes.");
next.call("edit", { path: "backoff.go", edits: [{ oldText: "1 << try", newText: "min(1<<try, 60)" }] });
for (const [message, behavior] of [
	["Add jitter too.", "steer"],
	["Then write the changelog.", "followUp"],
] as const) {
	await server.api("POST /v1/sessions/{id}/inputs", { id, body: { message, behavior } });
}

const shots = [];
for (const page of [desktop, phone]) {
	await server.signIn(page);
	await page.getByRole("link", { name: "Retries take" }).click();
	await expect(page.getByRole("button", { name: "Allow" })).toBeEnabled();
	shots.push(`<img src="data:image/png;base64,${(await page.screenshot()).toString("base64")}">`);
}
const sheet = await browser.newPage({ viewport: { width: 1470, height: 852 }, deviceScaleFactor: 1.5 });
await sheet.setContent(
	`<style>body { margin: 3px; display: flex; justify-content: space-between } img { height: 844px; border: 1px solid #999; border-radius: 14px }</style>${shots.join("")}`,
);
await sheet.screenshot({ path: "../../../docs/images/page.png", omitBackground: true });

await browser.close();
await server.close();
await model.close();
