// Measures what the page weighs, and what it costs to open a session in it. docs/performance.md has the figures.

import { chromium } from "@playwright/test";
import { launchOptions, screens } from "./rig/browser.ts";
import { Model } from "./rig/model.ts";
import { Server } from "./rig/server.ts";

const rounds = 11;
const sessions = { short: 20, long: 20_000 };

const model = await Model.start();
const server = await Server.start(model, { sessions, filler: " and so on".repeat(100) });
const browser = await chromium.launch(launchOptions());
const page = await browser.newPage(screens.phone);

await server.signIn(page);
await page.getByRole("navigation").waitFor();
const files = await page.evaluate(() =>
	[...performance.getEntriesByType("navigation"), ...performance.getEntriesByType("resource")]
		.filter(({ name }) => !name.includes("/v1/"))
		.map((entry) => (entry as PerformanceResourceTiming).encodedBodySize),
);
console.log(`the page: ${(files.reduce((sum, bytes) => sum + bytes) / 1000).toFixed(1)} KB compressed, in ${files.length} files`);

/** Returns the milliseconds from the start of a navigation to the frame that has the session's last message. */
async function open(id: string, count: number): Promise<number> {
	await page.goto("about:blank");
	await page.goto(`${server.url}/#session=${id}`, { waitUntil: "commit" });
	const shown = await page.waitForFunction((last) => document.body?.textContent.includes(last) && performance.now(), `Message ${count} `);
	return Number(await shown.jsonValue());
}

for (const inMemory of [true, false]) {
	const times = { short: [] as number[], long: [] as number[] };
	for (let round = 0; round < rounds; round++) {
		for (const id of ["short", "long"] as const) {
			await page.goto("about:blank");
			await (inMemory ? server.api("GET /v1/sessions/{id}/state", { id }) : server.restart());
			times[id].push(await open(id, sessions[id]));
		}
	}
	const short = median(times.short);
	const long = median(times.long);
	const where = inMemory ? "in the server's memory" : "from its file";
	console.log(`open, ${where}: ${short.toFixed(0)} ms for 20 messages, ${long.toFixed(0)} ms for 20,000: ${(long / short).toFixed(2)}x`);
}

function median(values: number[]): number {
	return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

await browser.close();
await server.close();
await model.close();
