import { defineConfig } from "@playwright/test";
import { launchOptions, screens } from "./tests/rig/browser.ts";
import { patience } from "./tests/rig/patience.ts";

export default defineConfig({
	testDir: "tests",
	globalSetup: "./tests/rig/binary.ts",
	fullyParallel: true,
	workers: 2,
	retries: 0,
	timeout: 4 * patience,
	expect: { timeout: patience },
	reporter: "list",
	use: { launchOptions: launchOptions(), actionTimeout: patience, screenshot: "only-on-failure" },
	projects: Object.entries(screens).map(([name, use]) => ({ name, use })),
});
