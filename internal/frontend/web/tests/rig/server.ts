import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Page } from "@playwright/test";
import { client } from "./api.ts";
import binary from "./binary.ts";
import { Gate } from "./gate.ts";
import { writeHistory } from "./history.ts";
import type { Model } from "./model.ts";
import { within } from "./patience.ts";

export type ServeOptions = {
	/** More flags, such as ["--ask", "bash"]. With "--demo" the scripted model is left out. */
	flags?: string[];
	/** Keys of settings.json. Without a "retry", a request that fails is not tried again. */
	settings?: object;
	/** The sessions that are there from the start: the number of messages, by id. */
	sessions?: Record<string, number>;
	/** What each of their messages ends with. */
	filler?: string;
};

/** A `midturn serve` that has nothing of the real user's but PATH. */
export class Server {
	readonly #root = realpathSync(mkdtempSync(join(tmpdir(), "midturn-web-")));
	readonly #home = join(this.#root, "home");
	readonly #flags: string[];
	readonly #gates: Gate[] = [];
	#process?: ChildProcess;
	#url = "";
	#log = "";

	/** The folder in which its sessions work. */
	readonly work = join(this.#home, "project");
	readonly token = randomUUID();
	readonly api = client(() => this.#url, this.token);

	static async start(model: Model, options: ServeOptions = {}): Promise<Server> {
		const server = new Server(model, options);
		try {
			await server.restart();
		} catch (error) {
			await server.close();
			throw error;
		}
		return server;
	}

	private constructor(model: Model, { flags = [], settings, sessions = {}, filler }: ServeOptions) {
		const agentDir = join(this.#home, ".midturn");
		const sessionDir = join(agentDir, "sessions");
		for (const folder of [this.work, sessionDir, join(this.#root, "tmp")]) {
			mkdirSync(folder, { recursive: true });
		}
		writeFileSync(join(agentDir, "models.json"), JSON.stringify({ providers: { rig: model.provider } }));
		writeFileSync(join(agentDir, "settings.json"), JSON.stringify({ retry: { enabled: false }, ...settings }));
		for (const [id, count] of Object.entries(sessions)) {
			writeHistory(sessionDir, this.work, id, count, filler);
		}
		const choice = flags.includes("--demo") ? [] : ["--provider", "rig", "--model", "scripted"];
		this.#flags = ["--session-dir", sessionDir, ...choice, ...flags];
	}

	/** Its origin, which a restart keeps. */
	get url(): string {
		return this.#url;
	}

	/** All that it has written to standard error. */
	get log(): string {
		return this.#log;
	}

	/** Opens a new sign-in link. */
	async signIn(page: Page): Promise<void> {
		const response = await fetch(`${this.#url}/v1/logins`, { method: "POST", headers: { Authorization: `Bearer ${this.token}` } });
		if (!response.ok) {
			throw new Error(`POST /v1/logins: ${response.status} ${await response.text()}`);
		}
		await page.goto((await response.json()).url);
	}

	/** Makes a gate in the work folder. Its name shows in its command. */
	gate(name = `gate-${this.#gates.length + 1}`): Gate {
		const gate = new Gate(this.work, name);
		this.#gates.push(gate);
		return gate;
	}

	/** Kills it with SIGKILL, and waits until it is gone. */
	async kill(): Promise<void> {
		if (this.#process?.kill("SIGKILL")) {
			await once(this.#process, "exit");
		}
		this.#process = undefined;
	}

	/** Kills it if it runs, and starts it on the same port, with any more flags for this once. */
	async restart(...flags: string[]): Promise<void> {
		await this.kill();
		const listen = this.#url ? new URL(this.#url).host : "127.0.0.1:0";
		const child = spawn(binary(), ["serve", "--listen", listen, ...this.#flags, ...flags], {
			cwd: this.work,
			env: { HOME: this.#home, TMPDIR: join(this.#root, "tmp"), PATH: process.env.PATH, MIDTURN_TOKEN: this.token },
			stdio: ["ignore", "pipe", "pipe"],
		});
		await once(child, "spawn");
		this.#process = child;
		child.stderr.setEncoding("utf8").on("data", (text) => {
			this.#log += text;
		});

		// A script that throws must leave no server behind.
		const end = () => child.kill("SIGKILL");
		process.once("exit", end);
		child.once("exit", () => process.off("exit", end));

		const ready = new Promise<string>((resolve, reject) => {
			createInterface(child.stdout).once("line", resolve);
			child.once("close", () => reject(new Error(`midturn serve did not start:\n${this.#log}`)));
		});
		this.#url = await within(ready, () => `midturn serve to start:\n${this.#log}`);
	}

	/** Kills it, and removes its files. */
	async close(): Promise<void> {
		await this.kill();
		await Promise.all(this.#gates.map((gate) => gate.release()));
		rmSync(this.#root, { recursive: true, force: true, maxRetries: 5 });
	}
}
