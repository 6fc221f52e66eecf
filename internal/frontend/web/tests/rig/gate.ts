import { execFileSync } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { join } from "node:path";
import { within } from "./patience.ts";

/** A named pipe, by which a test decides what a bash command prints and when it ends. It serves one call. */
export class Gate {
	/** Prints what the test gives it, and ends when the gate opens. */
	readonly command: string;
	readonly #path: string;
	#pipe?: Promise<FileHandle>;

	constructor(folder: string, name: string) {
		this.command = `cat ${name}`;
		this.#path = join(folder, name);
		execFileSync("mkfifo", [this.#path]);
	}

	/** Waits until the command runs. */
	async reached(): Promise<void> {
		await this.#writer();
	}

	/** Makes the command print, once it runs. */
	async print(text: string): Promise<void> {
		await (await this.#writer()).writeFile(text);
	}

	/** Lets the command end, once it runs. */
	async open(): Promise<void> {
		await (await this.#writer()).close();
	}

	/** Frees whichever side still waits for the other. */
	async release(): Promise<void> {
		const bothEnds = openSync(this.#path, "r+");
		await (await this.#pipe)?.close();
		closeSync(bothEnds);
	}

	async #writer(): Promise<FileHandle> {
		this.#pipe ??= open(this.#path, "w"); // it returns when the pipe has a reader
		try {
			return await within(this.#pipe, () => `the command "${this.command}" to run`);
		} catch (error) {
			await this.release(); // Node cannot exit while an open waits
			throw error;
		}
	}
}
