import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { BrowserContext, BrowserContextOptions, LaunchOptions } from "@playwright/test";

export const screens = {
	phone: { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true },
	desktop: { viewport: { width: 1440, height: 900 } },
} satisfies Record<string, BrowserContextOptions>;

/** Starts the Chromium on PATH. It can resolve no name but localhost, so a page that is wrong reaches nobody. */
export function launchOptions(): LaunchOptions {
	const folders = (process.env.PATH ?? "").split(delimiter);
	const executablePath = folders.map((folder) => join(folder, "chromium")).find(existsSync);
	if (!executablePath) {
		throw new Error("the browser tests need chromium: install it, and put it on PATH");
	}
	return { executablePath, args: ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"] };
}

/** Reports what no page may do: throw, break its content security policy, or ask anything of another origin. */
export async function watchForFaults(context: BrowserContext, origin: string, report: (fault: string) => void): Promise<void> {
	context.on("weberror", (thrown) => report(`page error: ${thrown.error().stack || thrown.error().message}`));
	context.on("request", (request) => {
		const url = new URL(request.url());
		if (url.protocol !== "data:" && url.origin !== origin) {
			report(`request to another origin: ${url}`);
		}
	});
	await context.exposeFunction("reportFault", report);
	await context.addInitScript(() => {
		addEventListener("securitypolicyviolation", (event) => {
			Reflect.get(
				window,
				"reportFault",
			)(`CSP violation: ${event.effectiveDirective} blocked ${event.blockedURI} at ${event.sourceFile}:${event.lineNumber}`);
		});
	});
}
