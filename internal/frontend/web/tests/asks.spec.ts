import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Chat, expect, test } from "./rig/chat.ts";
import { intercept } from "./rig/network.ts";

test.use({ serve: { flags: ["--ask", "bash,edit,write", "--tools", "+ask_user"] } });

test("an approval shows all of a command, and no typing answers it", async ({ chat, model, page, server }) => {
	const command = `touch ran${"\n".repeat(80)}echo ${"long ".repeat(400)}end`;
	await chat.send("Run it.");
	const request = await model.next();
	await chat.editor.focus();
	request.call("bash", { command, timeout: 77 });
	await expect(chat.button("Allow")).toBeEnabled();
	await expect(chat.approval.getByText("touch ran")).toHaveJSProperty("textContent", command);
	await expect(chat.approval.getByRole("heading"), "it is shown from its top").toBeInViewport();
	await expect(chat.approval).toContainText("timeout: 77");
	await expect(chat.approval).toContainText("It has 81 lines.");

	await expect(chat.editor).toBeFocused();
	await page.keyboard.type("y yes ");
	await page.keyboard.press("Enter");
	await page.keyboard.press("Control+Enter");
	await expect(chat.queue).toContainText(/after you answer.*y yes/);
	await chat.approval.getByRole("textbox").pressSequentially("y\n");
	await page.keyboard.press("Control+Enter");
	await chat.approval.getByRole("textbox").clear();
	expect((await server.api("GET /v1/sessions/{id}/calls", { id: "work" })).calls).toMatchObject([{ ask: { kind: "approval" } }]);
	expect(existsSync(join(server.work, "ran"))).toBe(false);

	await chat.answer(chat.button("Allow"));
	expect((await model.next()).heard.results).toEqual([expect.stringContaining("long end")]);
	expect(existsSync(join(server.work, "ran"))).toBe(true);
	await expect(chat.approval).toBeHidden();
});

test("an approval shows the diff, and is denied with a reason", async ({ chat, model, server }) => {
	const file = join(server.work, "limit.go");
	writeFileSync(file, "const limit = 100\n");
	await chat.send("Raise it.");
	(await model.next()).call("edit", { path: "limit.go", edits: [{ oldText: "100", newText: "200\u202e" }] });
	await expect(chat.approval).toContainText("edit limit.go");
	await expect(chat.approval.getByRole("deletion")).toHaveText("const limit = 100");
	await expect(chat.approval.getByRole("insertion")).toHaveText("const limit = 200<U+202E>");
	await chat.approval.getByRole("textbox", { name: /say why/ }).fill("Make it a flag.");
	await chat.answer(chat.button("Deny"));
	const request = await model.next();
	expect(request.heard.results).toEqual([expect.stringContaining("Make it a flag.")]);
	expect(readFileSync(file, "utf8")).toBe("const limit = 100\n");

	const lines = Array.from({ length: 300 }, (_, i) => `${i} is a line`);
	request.call("write", { path: "new.txt", content: `${lines.join("\n")}\n` });
	await expect(chat.approval.getByRole("insertion")).toHaveText(lines);
	await expect(chat.editor).toHaveValue("");
});

test.describe(() => {
	test.use({ serve: { flags: ["--ask", "write"] } });

	test("a call behind an ask is in line until it runs", async ({ chat, model, page, server }) => {
		const gate = server.gate();
		const row = chat.conversation.locator("summary").filter({ hasText: gate.command });
		await chat.send("Write it, and test it.");
		(await model.next()).calls(["write", { path: "new.txt", content: "new" }], ["bash", { command: gate.command }]);
		await expect(row).toContainText("in line");
		await page.reload();
		await expect(row).toContainText("in line");
		await chat.answer(chat.button("Allow"));
		await gate.reached();
		await expect(row).toContainText("running");
	});
});

test("a card that has just come or moved takes no press", async ({ chat, model, page, server }) => {
	const allow = chat.button("Allow");
	const answers: string[] = [];
	page.on("request", (request) => request.postData()?.includes("answer_call") && answers.push(request.postData() ?? ""));
	await chat.send("Run them.");
	const request = await model.next();

	// Only a script is sure to press within that moment, however slow the machine is.
	const watching = await page.evaluateHandle(() => ({
		pressed: new Promise<void>((resolve) => {
			const observer = new MutationObserver(() => {
				const button = [...document.querySelectorAll("button")].find(({ textContent }) => textContent === "Allow");
				if (!button) return;
				button.click();
				resolve(observer.disconnect());
			});
			observer.observe(document.body, { childList: true, subtree: true });
		}),
	}));
	request.calls(["bash", { command: `echo one${"\n".repeat(80)}` }], ["bash", { command: "echo two" }]);
	await watching.evaluate(({ pressed }) => pressed);
	await expect(allow).toHaveCount(2);
	await expect(allow.last()).toBeEnabled();
	await chat.conversation.evaluate((pane) => pane.scrollTo(0, 0));
	await expect(chat.button("Needs your answer")).toBeVisible();
	await chat.button("Needs your answer").evaluate(
		(button: HTMLElement, under) => {
			button.click();
			(under as HTMLElement).click();
		},
		await allow.last().elementHandle(),
	);

	await chat.enqueue("Wait.", "Steer");
	await expect(allow.last()).toBeEnabled();
	await chat.conversation.evaluate(
		(pane, [takeBack, under]) =>
			new Promise<void>((resolve) => {
				const before = pane.clientHeight;
				const observer = new ResizeObserver(() => {
					if (pane.clientHeight < before + 50) return; // until the queue has gone
					(under as HTMLElement).click();
					resolve(observer.disconnect());
				});
				observer.observe(pane);
				(takeBack as HTMLElement).click();
			}),
		[await chat.button("Take back").elementHandle(), await allow.last().elementHandle()],
	);

	await chat.answer(chat.button("Deny").first());
	await expect(allow).toHaveCount(1);
	await expect.poll(() => answers).toEqual([expect.stringContaining('"allow":false')]);
	expect((await server.api("GET /v1/sessions/{id}/calls", { id: "work" })).calls).toMatchObject([{ ask: { title: "echo two" } }]);
});

test("a question is answered by an option, in either browser, and unused words are kept", async ({ chat, model, otherPage, server }) => {
	const other = await Chat.join(otherPage, server);
	await chat.send("Push it.");
	(await model.next()).call("ask_user", { question: "Which branch?", options: ["main", "release"] });
	await expect(chat.question).toContainText("Which branch?");
	await chat.question.getByRole("textbox", { name: "Or your own answer" }).fill("Neither, since");
	await other.answer(other.button("release"));
	expect((await model.next()).heard.results).toEqual([expect.stringContaining("release")]);
	await expect(chat.question).toBeHidden();
	await expect(chat.editor).toHaveValue("Neither, since");
});

test("an answer that is lost outlasts a reload, and is sent again", async ({ chat, model, page }) => {
	await chat.send("Push it.");
	(await model.next()).call("ask_user", { question: "Which branch?" });
	await chat.question.getByRole("textbox").fill("The old one.");
	const first = await intercept(page, /answer_call/);
	await chat.answer(chat.button("Answer"));
	await first();
	await page.reload();
	await expect(chat.question.getByRole("textbox")).toHaveValue("The old one.");

	const second = await intercept(page, /answer_call/);
	await chat.answer(chat.button("Answer"));
	await (await second()).lose();
	expect((await model.next()).heard.results).toEqual([expect.stringContaining("The old one.")]);
	await expect(chat.question).toBeHidden();
	await expect(chat.editor).toHaveValue("");
});
