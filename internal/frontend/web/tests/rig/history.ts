import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Message } from "../../api.js";

/** Writes a session whose messages are "Message 1" to "Message COUNT", each followed by the filler. The odd ones are the user's. */
export function writeHistory(folder: string, cwd: string, id: string, count: number, filler = ""): void {
	const start = Date.now() - count * 1000;
	const lines = [JSON.stringify({ type: "session", version: 3, id, timestamp: new Date(start), cwd })];
	for (let n = 1; n <= count; n++) {
		const time = start + n * 1000;
		const parentId = n === 1 ? null : `e${n - 1}`;
		lines.push(JSON.stringify({ type: "message", id: `e${n}`, parentId, timestamp: new Date(time), message: message(n, time, filler) }));
	}
	writeFileSync(join(folder, fileName(id)), `${lines.join("\n")}\n`);
}

function message(n: number, timestamp: number, filler: string): Message {
	const content = [{ type: "text" as const, text: `Message ${n}${filler}` }];
	if (n % 2 === 1) {
		return { role: "user", content, timestamp };
	}
	const none = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
	const usage = { ...none, totalTokens: 0, cost: { ...none, total: 0 } };
	return { role: "assistant", content, api: "openai-completions", provider: "rig", model: "scripted", usage, stopReason: "stop", timestamp };
}

// It follows Name in internal/pool/files.
function fileName(id: string): string {
	return `${id.replace(/[.:]/g, "-")}_${createHash("sha256").update(id).digest("hex").slice(0, 16)}.jsonl`;
}
