import { writeFileSync } from "node:fs";
import { test as base, expect, type Page } from "@playwright/test";
import { watchForFaults } from "./browser.ts";
import { Model } from "./model.ts";
import { type ServeOptions, Server } from "./server.ts";

export { expect };

type Fixtures = {
	/** Set it with test.use. */
	serve: ServeOptions;
	model: Model;
	server: Server;
	/** What the test's pages did that none may do. The test fails unless this ends empty. */
	faults: string[];
	/** A page in a second browser, which shares no storage with the first. */
	otherPage: Page;
};

export const test = base.extend<Fixtures>({
	serve: [{}, { option: true }],

	// biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from the pattern
	model: async ({}, use) => {
		const model = await Model.start();
		await use(model);
		await model.close();
	},

	server: async ({ model, serve }, use, info) => {
		const server = await Server.start(model, serve);
		await use(server);
		await server.close();
		if (info.status !== info.expectedStatus) {
			writeFileSync(info.outputPath("server.log"), server.log);
		}
	},

	baseURL: ({ server }, use) => use(server.url),

	// biome-ignore lint/correctness/noEmptyPattern: as above
	faults: async ({}, use) => {
		const faults: string[] = [];
		await use(faults);
		expect(faults, "what the pages did wrong").toEqual([]);
	},

	context: async ({ context, server, faults }, use) => {
		await watchForFaults(context, server.url, (fault) => faults.push(fault));
		await use(context);
	},

	otherPage: async ({ browser, server, faults }, use) => {
		const context = await browser.newContext(); // it has the project's screen
		await watchForFaults(context, server.url, (fault) => faults.push(fault));
		await use(await context.newPage());
		await context.close();
	},
});
