import { execFileSync } from "node:child_process";
import { join, resolve } from "node:path";

/** Returns the path of midturn: MIDTURN_BINARY, or else a build of this tree. It is also Playwright's global setup. */
export default function binary(): string {
	if (!process.env.MIDTURN_BINARY) {
		const web = join(import.meta.dirname, "../..");
		const path = join(web, "node_modules/.cache/midturn");
		execFileSync("go", ["build", "-o", path, "../../../cmd/midturn"], { cwd: web, stdio: "inherit" });
		process.env.MIDTURN_BINARY = path; // the workers inherit it
	}
	return resolve(process.env.MIDTURN_BINARY);
}
