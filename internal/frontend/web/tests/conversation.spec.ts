import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Chat, expect, notes, picture, pixel, test } from "./rig/chat.ts";

test.use({ serve: { flags: ["--tools", "+ask_user"] } });

test("a run streams its Markdown, calls, output, diffs and cost", async ({ chat, model, page, server }) => {
	const { conversation } = chat;
	writeFileSync(join(server.work, "limit.go"), "const limit = 100\n");
	await chat.send("Raise the limit.");
	let request = await model.next();
	request.think("It is a constant.");
	request.stream("The limit is **too");
	await expect(conversation).toContainText("The limit is **too");
	request.stream(" low**:\n\n- see [Go](https://go.dev/)\n\n| Now |\n|---|\n| 100 |\n");
	await expect(conversation.getByRole("strong")).toHaveText("too low");
	await expect(conversation.getByRole("listitem").getByRole("link", { name: "Go" })).toHaveAttribute("href", "https://go.dev/");
	await expect(conversation.getByRole("cell")).toHaveText("100");
	await chat.text("Thinking").click();
	await expect(chat.text("It is a constant.")).toBeVisible();

	request.call("edit", { path: "limit.go", edits: [{ oldText: "100", newText: "200" }] });
	await expect(conversation.getByRole("deletion")).toHaveText("const limit = 100");
	await expect(conversation.getByRole("insertion")).toHaveText("const limit = 200");

	const gate = server.gate();
	(await model.next()).call("bash", { command: gate.command });
	await gate.print("compiling\n");
	await expect(chat.text("compiling")).toBeVisible();
	await gate.print("passed\n");
	await gate.open();
	request = await model.next();
	request.say("It is raised.");
	await expect(chat.button("Send")).toBeVisible();

	for (const isReloaded of [false, true]) {
		if (isReloaded) await page.reload();
		await expect(chat.text("It is raised.")).toBeVisible();
		await expect(chat.text(/^\$0\.03 · /)).toBeVisible();
		await expect(conversation.getByRole("insertion")).toBeVisible();
		await chat.parsed();
		await chat.text(gate.command).click();
		await expect(chat.text("compiling\npassed")).toBeVisible();
	}
});

test("a failed request says why, and can be resumed", async ({ chat, model }) => {
	await chat.send("Go.");
	(await model.next()).fail(401, "Incorrect key");
	await expect(chat.conversation).toContainText(/The request failed: .*Incorrect key/);
	await chat.button("Resume").click();
	(await model.next()).say("Here I am.");
	await expect(chat.text("Here I am.")).toBeVisible();
	await expect(chat.button("Resume")).toBeHidden();
});

test("images and files outlast a reload, and reach the model", async ({ chat, model, page }) => {
	await chat.attach(picture, notes, { ...notes, name: "wrong.txt" });
	await expect(chat.attachments).toHaveCount(3);
	await expect(chat.attachments.locator("img")).toHaveJSProperty("naturalWidth", 1);
	await chat.button("Remove wrong.txt").click();
	await chat.editor.fill("Like this.\nAnd so.");
	await page.reload();
	await expect(chat.editor).toHaveValue("Like this.\nAnd so.");
	await expect(chat.attachments).toHaveText(["screen.png", "notes.ts"]);
	await chat.press("Send");
	expect((await model.next()).heard).toMatchObject({
		texts: ["Like this.\nAnd so."],
		images: [`data:image/png;base64,${pixel}`],
		files: [{ name: "notes.ts", content: "Use tabs." }],
	});
	await expect(chat.conversation.getByRole("img", { name: "An attached image" })).toHaveJSProperty("naturalWidth", 1);
	await expect(chat.conversation).toContainText("notes.ts");
	await expect(chat.attachments).toHaveCount(0);
});

test("a side question is answered apart from the work, and stays in the editor until its answer is seen", async ({ chat, model, page }) => {
	const panel = page.getByRole("region", { name: "Side question" });
	const ask = async () => {
		await chat.button(/^Ask on the side/).click();
		return model.next("aside");
	};
	await chat.send("Build it.");
	const work = await model.next();
	await chat.editor.fill("Which port?");
	(await ask()).fail(500, "Overloaded");
	await expect(panel.getByRole("alert")).toContainText("Overloaded");
	await expect(chat.editor).toHaveValue("Which port?");

	const unseen = await ask();
	await chat.button("Close the side question").click();
	unseen.say("Too late.");
	await expect(page.getByRole("log", { name: "Announcements" })).toContainText("Too late.");
	await expect(chat.editor).toHaveValue("Which port?");

	const aside = await ask();
	expect(aside.heard.texts).toEqual(["Which port?"]);
	aside.say("Port `8080`.");
	await expect(panel.getByRole("code")).toHaveText("8080");
	await expect(chat.editor).toHaveValue("");
	work.call("bash", { command: "true" });
	expect((await model.next()).heard.texts).toEqual([]);
});

test.describe("a long session", () => {
	test.use({ serve: { sessions: { work: 150 }, settings: { compaction: { keepRecentTokens: 500 } } } });

	const numbered = (chat: Chat) => chat.conversation.getByText(/^Message \d+$/);
	const upTo150 = (first: number) => Array.from({ length: 151 - first }, (_, i) => `Message ${first + i}`);

	test("opens at its end, and loads older parts without losing the reader's place", async ({ chat, model }) => {
		await expect(chat.text("Message 150")).toBeInViewport();
		await expect(numbered(chat)).toHaveText(upTo150(111));
		await chat.parsed();
		await chat.button("Load earlier (110 messages)").click();
		await expect(chat.button("Load earlier (50 messages)")).toBeAttached();
		await expect(chat.text("Message 111")).toBeInViewport();

		await chat.button("To the end").click();
		await chat.send("And on.");
		const request = await model.next();
		await expect(chat.conversation.getByText("And on.")).toBeInViewport();
		await expect(chat.queue).toBeHidden();
		await expect(chat.text("Working")).toBeVisible();
		await chat.parsed();
		await chat.button("Load earlier (50 messages)").click();
		await expect(numbered(chat)).toHaveText(upTo150(1));
		await expect(chat.button(/^Load earlier/)).toBeHidden();
		request.say("The end.");
		await expect(chat.text("The end.")).toBeAttached();
		await expect(chat.text("Message 51")).toBeInViewport();
		await chat.button("To the end").click();
		await expect(chat.text("The end.")).toBeInViewport();
	});

	test("shows each message once after a compaction", async ({ chat, model, server }) => {
		await expect(chat.text("Message 150")).toBeInViewport();
		await chat.parsed();
		await chat.button("Load earlier (110 messages)").click();
		await expect(chat.button("Load earlier (50 messages)")).toBeAttached();
		const compacted = server.api("POST /v1/sessions/{id}/commands", { id: "work", body: { type: "compact" } });
		const request = await model.next();
		await expect(chat.text("Summarizing the conversation")).toBeVisible();
		request.say("They counted.");
		await compacted;
		const { messages } = await server.api("GET /v1/sessions/{id}/messages", { id: "work" });
		const older = chat.button(`Load earlier (${messages.length - 40} messages)`);
		await expect(older).toBeAttached();
		await chat.parsed();
		await older.click();
		await expect(chat.text("A summary stands for the earlier conversation")).toBeAttached();
		await expect(numbered(chat)).toHaveText(upTo150(152 - messages.length));
	});
});

test("a sub-agent is opened and steered, and its question is answered at the root", async ({ chat, model, page, server }) => {
	await chat.send("Review it.");
	(await model.next()).call("agent", { description: "Check the lexer", prompt: "Read the lexer." });
	const first = await model.next("child");
	await page.getByRole("link", { name: "Open Check the lexer" }).click();
	await expect(page.getByRole("heading", { name: "Check the lexer" })).toBeVisible();
	first.stream("Reading.");
	await expect(chat.text("Reading.")).toBeVisible();
	await chat.enqueue("Only the tests.", "Steer");
	first.end();
	const second = await model.next("child");
	expect(second.heard.texts).toEqual(["Only the tests."]);

	await page.getByRole("link", { name: "Back to the parent" }).click();
	second.call("ask_user", { question: "Which tests?" });
	await expect(chat.question).toContainText("Sub-agent: Check the lexer");
	await expect(page).toHaveTitle(/Needs you/);
	await chat.question.getByRole("textbox").fill("The slow ones.");
	await server.restart("--resume-interrupted");
	await page.reload();
	await chat.answer(chat.button("Answer"));
	const third = await model.next("child");
	expect(third.heard.results).toEqual([expect.stringContaining("The slow ones.")]);
	await expect(chat.question).toBeHidden();
	third.say("They are **sound**.");
	expect((await model.next()).heard.results).toEqual([expect.stringContaining("sound")]);
	await expect(chat.editor).toHaveValue("");

	await page.getByRole("link", { name: "Open Check the lexer" }).click();
	await expect(chat.text(/^This sub-agent has ended/)).toBeVisible();
	await chat.editor.fill("One more thing.");
	await chat.button("Send").click();
	await expect(chat.notices).toContainText("Not sent, and back in the editor");
	await expect(chat.editor).toHaveValue("One more thing.");
});
