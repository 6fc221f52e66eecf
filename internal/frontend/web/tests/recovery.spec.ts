import { Chat, expect, test } from "./rig/chat.ts";
import { intercept, sending } from "./rig/network.ts";
import type { Server } from "./rig/server.ts";

test.use({ serve: { flags: ["--tools", "+ask_user"] } });

/** Returns the texts of all the inputs that a session has, delivered or waiting. */
async function inputsOf(server: Server, id = "work"): Promise<string[]> {
	const { inputs } = await server.api("GET /v1/sessions/{id}/inputs", { id });
	const { messages } = await server.api("GET /v1/sessions/{id}/messages", { id });
	const said = messages.flatMap((message) => (message.role === "user" ? [message.content] : []));
	const textOf = (content: (typeof said)[number]) =>
		typeof content === "string" ? content : content.map((block) => (block.type === "text" ? block.text : "")).join("");
	return [...said.map(textOf), ...inputs.map(({ text }) => text)];
}

test("kill -9 before the server has stored a send: it is unconfirmed, and then heard once", async ({ chat, model, page, server }) => {
	await chat.send("Build it.");
	await model.next();
	const caught = await intercept(page, /^POST \S+\/inputs .*tabs/);
	await chat.send("Use tabs.", "Steer");
	const send = await caught();
	await server.kill();
	await send.release();
	await expect(chat.queue).toHaveText(/Unconfirmed.*Use tabs\./);
	await expect(chat.offline).toBeVisible();
	await chat.send("And test it.", "Follow up");

	await server.restart();
	const request = await model.next();
	expect(request.heard.texts.filter((text) => text === "Use tabs.")).toHaveLength(1);
	await expect(chat.button("Edit", chat.waiting("And test it."))).toBeVisible();
	request.say("Done.");
	expect((await model.next()).heard.texts).toEqual(["And test it."]);
	await expect(chat.queue).toBeHidden();
	await expect(chat.offline).toBeHidden();
	await expect(chat.text("Use tabs.")).toHaveCount(1);
	expect(await inputsOf(server)).toEqual(["Build it.", "Use tabs.", "And test it."]);
});

test("kill -9 after the server has stored a send, with its response lost: it is heard once", async ({ chat, model, page, server }) => {
	await chat.send("Build it.");
	await model.next();
	const caught = await intercept(page, /^POST \S+\/inputs .*tabs/);
	await chat.send("Use tabs.", "Steer");
	const send = await caught();
	await send.arrive();
	await server.kill();
	const again = page.waitForResponse((response) => response.request().postData()?.includes("tabs") === true);
	await send.lose();
	await server.restart();
	expect(await (await again).json()).toMatchObject({ duplicate: true });

	await expect(chat.text("Cut off by a crash · 1 message held")).toBeVisible();
	await chat.button("Resume").click();
	const request = await model.next();
	expect(request.heard.texts.filter((text) => text === "Use tabs.")).toHaveLength(1);
	request.say("Done.");
	await expect(chat.button("Send")).toBeVisible();
	await expect(chat.queue).toBeHidden();
	await expect(chat.editor).toHaveValue("");
	expect(await inputsOf(server)).toEqual(["Build it.", "Use tabs."]);
});

test("a send outlasts a reload, and the tab that made it", async ({ chat, context, model, page, server }) => {
	const first = await intercept(page, sending);
	await chat.send("Build it.");
	await (await first()).arrive();
	await page.reload();
	await model.next();

	const tab = new Chat(await context.newPage());
	await tab.open("work");
	await chat.editor.fill("Use tabs.");
	await expect(tab.editor, "tabs share a draft").toHaveValue("Use tabs.");
	await page.route("**/inputs", (route) => route.abort());
	await chat.press("Steer");
	await expect(chat.waiting("Use tabs.")).toBeVisible();
	await page.goto("/health");
	await expect(tab.button("Edit", tab.waiting("Use tabs."))).toBeVisible();
	await expect(tab.editor).toHaveValue("");
	expect(await inputsOf(server)).toEqual(["Build it.", "Use tabs."]);
});

test("a plain send that finds the agent at work comes back", async ({ chat, model, page, server }) => {
	const caught = await intercept(page, sending);
	await chat.send("Mine.");
	const send = await caught();
	await server.api("POST /v1/sessions/{id}/inputs", { id: "work", body: { message: "Theirs." } });
	await model.next();
	await send.release();
	await expect(chat.notices).toContainText("Choose when it should hear you");
	await expect(chat.editor).toHaveValue("Mine.");
	expect(await inputsOf(server)).toEqual(["Theirs."]);
});

for (const way of ["Take back", "Stop"]) {
	test(`${way} overtakes a send that is still on its way, which the server then refuses`, async ({ chat, model, page, server }) => {
		await chat.send("Build it.");
		await model.next();
		const caught = await intercept(page, /^POST \S+\/inputs .*Never mind/);
		await chat.send("Never mind.", "Steer");
		const send = await caught();
		await expect(chat.waiting("Never mind.")).toBeVisible();
		await chat.button(way).click();
		await expect(chat.editor).toHaveValue("Never mind.");
		expect(await send.arriveLate()).toBe(409);
		expect(await inputsOf(server)).toEqual(["Build it."]);
	});
}

test("a send at which the server fails comes back with the reason, and holds up no other", async ({ chat, model, page, server }) => {
	await chat.send("Build it.");
	await model.next();
	await page.route("**/inputs", (route) =>
		route.request().postData()?.includes("Cursed")
			? route.fulfill({ status: 500, json: { code: "failed", error: "a hook panicked" } })
			: route.fallback(),
	);
	const caught = await intercept(page, /^POST \S+\/inputs .*Cursed/);
	await chat.send("Cursed.", "Steer");
	const send = await caught();
	await chat.send("Use tabs.", "Steer");
	await send.lose(); // its next try gets the 500
	await expect(chat.notices).toContainText("Not sent, and back in the editor: a hook panicked");
	await expect(chat.editor).toHaveValue("Cursed.");
	await expect(chat.button("Edit", chat.waiting("Use tabs."))).toBeVisible();
	expect(await send.arriveLate(), "the try that seemed lost").toBe(409);
	expect(await inputsOf(server)).toEqual(["Build it.", "Use tabs."]);
});

test("a text can be had back from a server that fails at everything", async ({ chat, page }) => {
	await page.route(/\/(inputs|commands)$/, (route) => route.fulfill({ status: 500, json: { code: "failed", error: "the file is damaged" } }));
	await chat.send("Build it.");
	await expect(chat.waiting("Build it.")).toContainText("the file is damaged");
	await chat.button("Take back").click();
	await chat.button("Stop trying").click();
	await expect(chat.dialog).toContainText("may hear it all the same");
	await chat.button("Put it back").click();
	await expect(chat.editor).toHaveValue("Build it.");
	await expect(chat.queue).toBeHidden();
});

test("the page says that it is offline, and catches up by itself", async ({ chat, context, model, server }) => {
	await chat.send("Build it.");
	let request = await model.next();
	request.stream("One, ");
	await expect(chat.text("One,")).toBeVisible();

	await test.step("by the events that it missed", async () => {
		await context.setOffline(true);
		await expect(chat.offline).toBeVisible();
		request.stream("two, ");
		await chat.send("Never mind.", "Steer");
		await expect(chat.queue).toContainText("Unconfirmed");
		await chat.button("Take back").click();
		await context.setOffline(false);
		await expect(chat.text("One, two,")).toBeVisible();
		await expect(chat.offline).toBeHidden();
		await expect(chat.editor).toHaveValue("Never mind.");
	});

	await test.step("by a snapshot, if it missed too many", async () => {
		await context.setOffline(true);
		await expect(chat.offline).toBeVisible();
		request.stream("three.");
		request.call("bash", { command: "true" });
		request = await model.next();
		request.stream("word ".repeat(10_000));
		request.call("ask_user", { question: "Go on?" });
		await server.api("POST /v1/sessions/{id}/inputs", { id: "work", body: { message: "From elsewhere.", behavior: "followUp" } });
		await expect.poll(() => server.api("GET /v1/sessions/{id}", { id: "work" })).toMatchObject({ waiting: true });
		await context.setOffline(false);
		await expect(chat.question).toContainText("Go on?");
		await expect(chat.text("One, two, three.")).toHaveCount(1);
		await expect(chat.queue.getByRole("listitem")).toHaveText(["From elsewhere."]);
		await expect(chat.offline).toBeHidden();
	});
	expect(await inputsOf(server)).toEqual(["Build it.", "From elsewhere."]);
});

test("what was typed outlasts a login", async ({ chat, model, page, server }) => {
	await chat.send("Build it.");
	await model.next();
	await chat.enqueue("Use tabs.", "Steer");
	const caught = await intercept(page, /^POST \S+\/inputs .*test it/);
	await chat.send("And test it.", "Follow up");
	const send = await caught();
	await chat.editor.fill("Half a thought");
	await chat.button("Edit").click();
	await chat.dialog.getByRole("textbox").fill("Use spaces.");
	const { logins } = await server.api("GET /v1/logins");
	await server.api("DELETE /v1/logins/{id}", { id: logins[0]?.id ?? "" });
	await send.release();
	await expect(page.getByRole("heading", { name: "Sign in with a link" })).toBeVisible();

	await Chat.join(page, server);
	await expect(chat.editor).toHaveValue("Half a thought");
	await expect(chat.button("Edit", chat.waiting("And test it."))).toBeVisible();
	await chat.button("Edit", chat.waiting("Use tabs.")).click();
	await expect(chat.dialog.getByRole("textbox")).toHaveValue("Use spaces.");
	expect(await inputsOf(server)).toEqual(["Build it.", "Use tabs.", "And test it."]);
});

test("what was typed outlasts its session, whether that was open or not", async ({ chat, page, server }) => {
	await chat.editor.fill("For the closed one");
	for (const id of ["open", "next"]) await server.api("POST /v1/sessions", { body: { id } });
	await chat.open("open");
	await expect(chat.editor).toHaveValue("");
	const caught = await intercept(page, sending);
	await chat.send("On its way");
	const send = await caught();
	await chat.editor.fill("For the open one");
	for (const id of ["open", "work"]) await server.api("DELETE /v1/sessions/{id}", { id });
	await expect(page.getByRole("heading", { name: "This session is gone" })).toBeVisible();
	await send.release();
	await expect(chat.notices).toContainText("Not sent: that session is gone");

	await chat.open("next");
	await expect
		.poll(async () => (await chat.editor.inputValue()).split("\n\n").sort())
		.toEqual(["For the closed one", "For the open one", "On its way"]);
});
