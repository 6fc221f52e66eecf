import { Chat, expect, notes, picture, pixel, test } from "./rig/chat.ts";
import type { Model } from "./rig/model.ts";
import { intercept, stopping, takingBack } from "./rig/network.ts";
import type { Server } from "./rig/server.ts";

/** Starts a run, and holds it in a command. */
async function atWork(chat: Chat, model: Model, server: Server) {
	const gate = server.gate();
	await chat.send("Build it.");
	(await model.next()).call("bash", { command: gate.command });
	await gate.reached();
	return gate;
}

test("a steer is heard after the step, and a follow-up when the work is done", async ({ chat, model, server }) => {
	const gate = await atWork(chat, model, server);
	await expect(chat.page.getByRole("group", { name: "When the agent hears it" }).getByRole("button")).toHaveText([
		/^Steer.* after the current step$/,
		/^Follow up.* when the work is done$/,
		/^Now.* at once; tools go on$/,
		/^Interrupt.* at once; kills tools$/,
	]);
	await chat.enqueue("Then commit.", "Follow up");
	await chat.enqueue("Use tabs.", "Steer");
	await expect(chat.queue).toHaveText(/after the current step.*Use tabs\..*when the work is done.*Then commit\./);
	expect(model.pending).toEqual([]);

	await gate.open();
	let request = await model.next();
	expect(request.heard.texts).toEqual(["Use tabs."]);
	await expect(chat.conversation).toContainText("Steer · deliveredUse tabs.");
	await expect(chat.queue.getByRole("listitem")).toHaveText(["Then commit."]);
	request.call("bash", { command: "true" });
	request = await model.next();
	expect(request.heard.texts).toEqual([]);
	request.say("Built.");
	expect((await model.next()).heard.texts).toEqual(["Then commit."]);
	await expect(chat.conversation).toContainText("Follow up · deliveredThen commit.");
	await expect(chat.queue).toBeHidden();
});

test("Now is heard at once, while the command goes on as a job", async ({ chat, model, page, server }) => {
	const jobs = page.getByRole("group", { name: "Jobs" });
	const gate = await atWork(chat, model, server);
	await chat.send("How far?", "Now");
	let request = await model.next();
	expect(request.heard.texts).toEqual(["How far?"]);
	request.say("Half-way.");
	await gate.print("linking\n");
	await expect(jobs).toContainText("linking");
	await page.reload();
	await expect(jobs).toContainText("linking");
	await gate.open();
	request = await model.next();
	expect(request.heard.texts).toEqual([expect.stringContaining("linking")]);
	await expect(chat.text("job ended")).toBeVisible();
	await expect(jobs).toBeEmpty();

	request.call("bash", { command: server.gate().command, background: true });
	(await model.next()).say("It serves.");
	await expect(chat.button("Send")).toBeVisible();
	await expect(jobs).toContainText("detached job");
	await chat.button("Stop job").click();
	await expect(jobs).toBeEmpty();
});

test("an interrupt is heard at once, and ends the command", async ({ chat, model, server }) => {
	await atWork(chat, model, server);
	await chat.send("Not that!", "Interrupt");
	expect((await model.next()).heard.texts).toEqual(["Not that!"]);
	expect((await server.api("GET /v1/sessions/{id}/calls", { id: "work" })).calls).toEqual([]);
	await expect(chat.text("failed")).toBeVisible();
	await expect(chat.conversation).toContainText("Interrupt · deliveredNot that!");
});

test("two browsers edit, move, hurry and take back what waits in one queue", async ({ chat, model, otherPage, server }) => {
	const other = await Chat.join(otherPage, server);
	const expectBoth = async (...texts: string[]) => {
		for (const { queue } of [chat, other]) await expect(queue.getByRole("listitem")).toHaveText(texts);
	};
	await atWork(chat, model, server);
	await chat.enqueue("One", "Follow up");
	await other.enqueue("Two", "Follow up");
	await chat.enqueue("Three", "Follow up");
	await other.button("Move earlier", other.waiting("Three")).click();
	await expectBoth("One", "Three", "Two");
	await chat.button("Move later", chat.waiting("One")).click();
	await expectBoth("Three", "One", "Two");

	await chat.button("Edit", chat.waiting("Two")).click();
	await chat.dialog.getByRole("textbox").fill("Second");
	await chat.button("Save").click();
	await other.editor.fill("Mine");
	await other.button("Take back", other.waiting("One")).click();
	await expectBoth("Three", "Second");
	await expect(other.editor).toHaveValue("Mine\n\nOne");

	await other.button("Hurry: after the current step", other.waiting("Second")).click();
	await expectBoth("Second", "Three");
	expect(model.pending).toEqual([]);
	await chat.button(/^Hurry: at once/, chat.waiting("Second")).click();
	expect((await model.next()).heard.texts).toEqual(["Second"]);
	await expectBoth("Three");
	await expect(other.conversation).toContainText("Second");
	await expect(chat.editor).toHaveValue("");
});

test("an edit that comes too late ends up in the editor", async ({ chat, model, server }) => {
	const gate = await atWork(chat, model, server);
	await chat.enqueue("Use tabs.", "Steer");
	await chat.button("Edit").click();
	await chat.dialog.getByRole("textbox").fill("Use spaces.");
	await gate.open();
	expect((await model.next()).heard.texts).toEqual(["Use tabs."]);
	await chat.button("Save").click();
	await expect(chat.notices).toContainText("Not changed");
	await expect(chat.editor).toHaveValue("Use spaces.");
});

test("the queue is fetched again if its response is lost", async ({ chat, model, page, server }) => {
	await atWork(chat, model, server);
	await chat.enqueue("Use tabs.", "Steer");
	const { inputs } = await server.api("GET /v1/sessions/{id}/inputs", { id: "work" });
	let isLost = false;
	await page.route("**/inputs", async (route) => {
		const response = await route.fetch();
		if (isLost || !(await response.text()).includes("spaces")) return route.fulfill({ response });
		isLost = true;
		return route.abort();
	});
	await server.api("PATCH /v1/sessions/{id}/inputs/{inputId}", { id: "work", inputId: inputs[0]?.inputId ?? "", body: { message: "Use spaces." } });
	await expect(chat.waiting("Use spaces.")).toBeVisible();
	await page.unrouteAll({ behavior: "ignoreErrors" });
});

for (const fate of ["comes", "is lost", "is overtaken by another tab", "is cut off by a reload"] as const) {
	test(`Stop returns the queue to the editor, once, if its response ${fate}`, async ({ chat, context, model, page, server }) => {
		const returned = "Draft\n\nLike this.\n\nThen commit.";
		await atWork(chat, model, server);
		await chat.attach(picture, notes);
		await chat.enqueue("Like this.", "Steer");
		await chat.enqueue("Then commit.", "Follow up");
		await chat.editor.fill("Draft");
		const caught = await intercept(page, stopping);
		if (fate === "is overtaken by another tab") await intercept(page, takingBack); // or this tab might get there first
		await chat.button("Stop").click();
		const stop = await caught();
		await stop.arrive();
		if (fate === "is overtaken by another tab") {
			await (await context.newPage()).goto("/");
			await expect(chat.editor).toHaveValue(returned);
			const finished = page.waitForEvent("requestfinished", (request) => request.url().endsWith("/stop"));
			await stop.release();
			await finished;
		} else if (fate === "is cut off by a reload") await page.reload();
		else await (fate === "comes" ? stop.release() : stop.lose());

		await expect(chat.text("Stopped")).toBeVisible();
		await expect(chat.queue).toBeHidden();
		await expect(chat.editor).toHaveValue(returned);
		await expect(chat.attachments).toHaveCount(2);
		await chat.press("Send");
		expect((await model.next()).heard).toMatchObject({
			texts: [returned],
			images: [`data:image/png;base64,${pixel}`],
			files: [{ name: "notes.ts", content: "Use tabs." }],
		});
		await expect(chat.editor).toHaveValue("");
	});
}

test("Stop returns a sub-agent's queue too, even if its response is lost", async ({ chat, model, page }) => {
	await chat.send("Review it.");
	(await model.next()).call("agent", { description: "Lexer", prompt: "Read the lexer." });
	await model.next("child");
	await page.getByRole("link", { name: "Open Lexer" }).click();
	await expect(page.getByRole("heading", { name: "Lexer" })).toBeVisible();
	await chat.enqueue("Only the tests.", "Steer");
	await page.getByRole("link", { name: "Back to the parent" }).click();
	await expect(chat.conversation).toContainText("1 queued message");
	const caught = await intercept(page, stopping);
	await chat.button("Stop").click();
	const stop = await caught();
	await stop.arrive();
	await stop.lose();
	await expect(chat.editor).toHaveValue("Only the tests.");
});
