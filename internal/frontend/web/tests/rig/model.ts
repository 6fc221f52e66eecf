import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { type Asker, type Chat, type Heard, hear } from "./heard.ts";
import { within } from "./patience.ts";

/** A Chat Completions server on loopback, whose every word the test decides. */
export class Model {
	/** The requests that next has not returned. */
	readonly pending: ModelRequest[] = [];
	readonly #server = createServer((request, response) => this.#receive(request, response));
	#arrival = Promise.withResolvers<void>();

	static async start(): Promise<Model> {
		const model = new Model();
		await once(model.#server.listen(0, "127.0.0.1"), "listening");
		return model;
	}

	/** Its entry in models.json. At this price a reply with the default usage costs $0.01. */
	get provider() {
		const { port } = this.#server.address() as AddressInfo;
		const cost = { input: 4, output: 20, cacheRead: 0, cacheWrite: 0 };
		return {
			baseUrl: `http://127.0.0.1:${port}/v1`,
			models: [{ id: "scripted", input: ["text", "image", "pdf"], reasoning: true, contextWindow: 1_000_000, cost }],
		};
	}

	/** Waits for the oldest request of that asker whose conversation's first message contains task. */
	async next(from: Asker = "main", task = ""): Promise<ModelRequest> {
		for (;;) {
			const request = this.pending.find(({ heard }) => heard.from === from && heard.task.includes(task));
			if (request) {
				this.pending.splice(this.pending.indexOf(request), 1);
				return request;
			}
			await within(this.#arrival.promise, () => {
				const others = JSON.stringify(this.pending.map(({ heard }) => [heard.from, heard.task]));
				return `a request to the model from ${JSON.stringify([from, task])}; pending: ${others}`;
			});
		}
	}

	async close(): Promise<void> {
		this.#server.close().closeAllConnections();
		await once(this.#server, "close");
	}

	async #receive(request: IncomingMessage, response: ServerResponse): Promise<void> {
		const chat = await json(request).catch(() => undefined);
		if (!chat) {
			response.writeHead(400).end(); // the sender was killed or stopped half-way
			return;
		}
		this.pending.push(new ModelRequest(hear(chat as Chat), response));
		this.#arrival.resolve();
		this.#arrival = Promise.withResolvers();
	}
}

type ToolCall = { index: number; id: string; type: "function"; function: { name: string; arguments: string } };
type Delta = { content?: string; reasoning_content?: string; tool_calls?: ToolCall[] };

/** A request whose reply is open until say, call, calls, end or fail. */
export class ModelRequest {
	readonly heard: Heard;
	/** The tokens that the reply reports. The test may change them first. */
	usage = { input: 2000, output: 100 };
	readonly #response: ServerResponse;
	readonly #closed: Promise<void>;

	constructor(heard: Heard, response: ServerResponse) {
		this.heard = heard;
		this.#response = response.setHeader("Content-Type", "text/event-stream");
		this.#closed = new Promise((resolve) => response.once("close", resolve));
	}

	/** Streams text. */
	stream(text: string): void {
		this.#send({ content: text });
	}

	/** Streams thinking. */
	think(text: string): void {
		this.#send({ reasoning_content: text });
	}

	/** Streams text, and ends the reply. */
	say(text: string): void {
		this.stream(text);
		this.end();
	}

	/** Ends the reply with a call, and returns its id. */
	call(tool: string, args: object): string {
		const id = this.#sendCall(0, tool, args);
		this.end("tool_calls");
		return id;
	}

	/** Ends the reply with several calls, and returns their ids. */
	calls(...calls: [tool: string, args: object][]): string[] {
		const ids = calls.map(([tool, args], index) => this.#sendCall(index, tool, args));
		this.end("tool_calls");
		return ids;
	}

	end(reason: "stop" | "length" | "tool_calls" = "stop"): void {
		const usage = { prompt_tokens: this.usage.input, completion_tokens: this.usage.output };
		const last = { choices: [{ index: 0, delta: {}, finish_reason: reason }], usage };
		this.#response.end(`data: ${JSON.stringify(last)}\n\ndata: [DONE]\n\n`);
	}

	/** Answers with an error. If the reply has begun, it is too late for a status, and the stream ends with the message. */
	fail(status: number, message = "The model failed."): void {
		const body = JSON.stringify({ error: { message, code: status } });
		if (this.#response.headersSent) {
			this.#response.end(`data: ${body}\n\n`);
		} else {
			this.#response.writeHead(status, { "Content-Type": "application/json" }).end(body);
		}
	}

	/** Waits until the reply has ended, or midturn has hung up. */
	closed(): Promise<void> {
		return within(this.#closed, () => "the request to the model to close");
	}

	#sendCall(index: number, name: string, args: object): string {
		const id = `call_${randomUUID().slice(0, 8)}`;
		this.#send({ tool_calls: [{ index, id, type: "function", function: { name, arguments: JSON.stringify(args) } }] });
		return id;
	}

	#send(delta: Delta): void {
		this.#response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta }] })}\n\n`);
	}
}
