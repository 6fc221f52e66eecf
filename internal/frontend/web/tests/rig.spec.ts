import { expect, test } from "./rig/fixtures.ts";

const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const pdf = btoa("%PDF-1.4\n%%EOF\n");

test.use({ serve: { sessions: { old: 40 } } });

test("the rig drives a server through its API", async ({ server, model, page }) => {
	const { api } = server;
	const id = "old";

	await test.step("a stored session goes on, with attachments", async () => {
		const { messages } = await api("GET /v1/sessions/{id}/messages", { id, query: { last: 1 } });
		expect(messages).toMatchObject([{ role: "assistant", content: [{ text: "Message 40" }] }]);
		const images = [{ mimeType: "image/png", data: pixel }];
		const files = [
			{ name: "notes.txt", data: btoa("Use tabs.") },
			{ name: "spec.pdf", data: pdf },
		];
		await api("POST /v1/sessions/{id}/inputs", { id, body: { message: "Build it.", images, files } });
	});

	await test.step("a gate holds a command, while a child and a side question are answered", async () => {
		const first = await model.next();
		expect(first.heard).toMatchObject({
			texts: ["Build it."],
			images: [`data:image/png;base64,${pixel}`],
			files: [
				{ name: "notes.txt", content: "Use tabs." },
				{ name: "spec.pdf", content: `data:application/pdf;base64,${pdf}` },
			],
		});
		const gate = server.gate();
		first.calls(["agent", { description: "Review", prompt: "Review the lexer." }], ["bash", { command: gate.command }]);
		(await model.next("child", "lexer")).say("It is sound.");
		await gate.print("built");

		const answer = api("POST /v1/sessions/{id}/commands", { id, body: { type: "aside", message: "How far?" } });
		const aside = await model.next("aside");
		expect(aside.heard.texts).toEqual(["How far?"]);
		aside.stream("Half");
		aside.say("-way.");
		expect(await answer).toMatchObject({ text: "Half-way." });
		await gate.open();
	});

	await test.step("a steer outlives a kill", async () => {
		const cut = await model.next();
		expect(cut.heard.results).toEqual([expect.stringContaining("It is sound."), "built"]);
		await api("POST /v1/sessions/{id}/inputs", { id, body: { message: "Test it too.", behavior: "steer" } });
		await server.kill();
		await cut.closed();
		await server.restart("--resume-interrupted");
		const resumed = await model.next();
		expect(resumed.heard.texts).toContain("Test it too.");
		resumed.fail(500, "Out of order.");
		await expect
			.poll(() => api("GET /v1/sessions/{id}", { id }))
			.toMatchObject({ stopped: "error", error: expect.stringContaining("Out of order.") });
	});

	await test.step("replies have a cost, and the browser reaches the server", async () => {
		const stats = await api("POST /v1/sessions/{id}/commands", { id, body: { type: "get_session_stats" } });
		expect(stats).toMatchObject({ cost: expect.closeTo(0.03, 5) });
		expect((await page.goto("/health"))?.status()).toBe(200);
	});
});
