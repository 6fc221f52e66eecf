import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { AxeBuilder } from "@axe-core/playwright";
import type { Locator, Page } from "@playwright/test";
import { Chat, expect, notes, picture, test } from "./rig/chat.ts";
import { patience } from "./rig/patience.ts";

test.use({ serve: { flags: ["--ask", "edit,bash(echo *)", "--tools", "+ask_user"] }, contextOptions: { reducedMotion: "reduce" } });

/** Checks a state in light and dark. With SCREENSHOTS set to a folder, it leaves pictures there. */
async function inspect(page: Page, state: string): Promise<void> {
	const wide = () =>
		page.evaluate(() =>
			[...document.querySelectorAll("html, body, nav, .list, header, .pane, .dock, .queue, .ask, .exact, dialog")]
				.filter((part) => part.scrollWidth > part.clientWidth + 1 && part.clientWidth > 0)
				.map((part) => `${part.localName}.${part.className}`),
		);
	await new Chat(page).parsed();
	await expect.poll(wide, `what is cut off or scrolls sideways: ${state}`).toEqual([]);
	for (const colorScheme of ["light", "dark"] as const) {
		await page.emulateMedia({ colorScheme });
		if (process.env.SCREENSHOTS) {
			await page.screenshot({ path: join(process.env.SCREENSHOTS, `${test.info().project.name}-${colorScheme}-${state}.png`), scale: "css" });
		}
		// axe takes its time, and misjudges a part that changes under it.
		await expect.poll(() => violations(page, colorScheme), { message: `axe: ${state}, ${colorScheme}`, timeout: 2 * patience }).toEqual([]);
	}
}

async function violations(page: Page, colorScheme: "light" | "dark"): Promise<string[]> {
	const axe = new AxeBuilder({ page }).setLegacyMode(); // which opens no page of its own
	const found = await (colorScheme === "dark" ? axe.withRules("color-contrast") : axe).analyze(); // only the colours differ
	return found.violations.flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html.slice(0, 200)} ${failureSummary}`));
}

test("axe: signing in and the list", async ({ page, server }) => {
	test.slow();
	const chat = new Chat(page);
	await page.goto("/");
	await expect(page.getByRole("heading", { name: "Sign in with a link" })).toBeVisible();
	await inspect(page, "signed-out");
	await server.signIn(page);
	await expect(chat.sessions.getByText("No sessions yet.")).toBeVisible();
	await inspect(page, "no-sessions");
	await chat.button("Browsers").click();
	await expect(chat.dialog).toBeVisible();
	await inspect(page, "browsers");
	await chat.button("Close").click();
	await Chat.join(page, server);
	await inspect(page, "empty");
	await server.api("DELETE /v1/sessions/{id}", { id: "work" });
	await expect(page.getByRole("heading", { name: "This session is gone" })).toBeVisible();
	await inspect(page, "gone");
});

test("axe: a run, from its start to a failure", async ({ chat, model, page, server }) => {
	test.slow();
	const gate = server.gate("test.log");
	writeFileSync(join(server.work, "limit.go"), "package limit\n\nfunc Allow(n int) bool {\n\treturn n < 100\n}\n");
	await chat.send("The login test is flaky. Find out why, and fix it.");
	let request = await model.next();
	request.think("Probably a race.");
	request.stream("## The cause\n\nThe limiter counts **across tests**, so `Allow` fails in [parallel](https://go.dev):\n\n");
	request.stream('```go\nif n < 100 { // shared\n\treturn "ok"\n}\n```\n\n| Test | Runs |\n|---|--:|\n| login | 100 |\n\n- [x] found\n- [ ] fixed');
	request.call("bash", { command: gate.command });
	await gate.print("ok   app/api    0.4s\n=== RUN   TestLogin\n");
	await chat.enqueue("Leave the public API as it is.", "Steer");
	await chat.enqueue("Then write the changelog entry.", "Follow up");
	await chat.enqueue("And open a pull request that says what went wrong.", "Follow up");
	await chat.attach(picture, notes);
	await chat.editor.fill("How far are you?");
	await expect(chat.attachments).toHaveCount(2);
	await inspect(page, "queue");
	await chat.button("Edit").first().click();
	await inspect(page, "edit");
	await chat.button("Cancel").click();

	await chat.press("Now");
	request = await model.next();
	const edit = { path: "limit.go", edits: [{ oldText: "n < 100", newText: "n < limit()" }] };
	request.calls(["agent", { description: "Check other limiters", prompt: "Look at them." }], ["edit", edit]);
	await expect(chat.approval.getByRole("insertion")).toBeVisible();
	await expect(chat.button("Allow")).toBeEnabled();
	await inspect(page, "approval");
	await chat.answer(chat.button("Allow"));
	await chat.editor.fill("Which file?");
	await chat.button(/^Ask on the side/).click();
	(await model.next("aside")).say("It is `limit.go`.");
	await expect(chat.editor).toHaveValue("");
	await inspect(page, "aside-and-job");
	await chat.button("Close the side question").click();

	await chat.button("Stop").click();
	await expect(chat.editor).toHaveValue(/pull request/);
	await chat.press("Send");
	(await model.next()).fail(401, "Incorrect API key provided");
	await expect(chat.button("Resume")).toBeVisible();
	await inspect(page, "failed");
	await server.kill();
	await chat.send("Are you there?");
	await expect(chat.queue).toContainText("Unconfirmed");
	await expect(chat.offline).toBeVisible();
	await chat.button("Resume").click();
	await expect(chat.notices).toContainText("Not resumed");
	await inspect(page, "offline");
});

test("very long text never scrolls sideways, and leaves room on a screen with its keyboard up", async ({ chat, model, page }) => {
	test.slow();
	const word = "Unbroken".repeat(40);
	await chat.attach({ ...notes, name: `${word.slice(0, 200)}.txt` });
	await chat.send(word);
	const request = await model.next();
	request.stream(`# ${word}\n\n\`${word}\`\n\n\`\`\`\n${word}\n\`\`\`\n\n|${" column |".repeat(30)}\n|${"-|".repeat(30)}\n`);
	request.calls(["bash", { command: `echo ${word}` }], ["ask_user", { question: word, options: [word, "No"] }], ["Tool".repeat(15), { word }]);
	await expect(chat.conversation.getByRole("table")).toBeVisible();
	for (const n of [1, 2, 3, 4, 5]) await chat.enqueue(`${n} ${word.slice(0, 150)}`, "Steer");
	await chat.editor.fill(`${word}\n`.repeat(9));
	await expect(chat.button("Answer")).toBeEnabled();
	await inspect(page, "long");

	const size = page.viewportSize() ?? { width: 0, height: 0 };
	await page.setViewportSize({ ...size, height: 450 });
	await inspect(page, "keyboard-up");
	await expect(chat.button(/^Steer/)).toBeInViewport({ ratio: 1 });
	await expect(chat.editor).toBeInViewport({ ratio: 1 });
	await chat.question.getByRole("textbox").click();
	await expect(chat.question.getByRole("textbox")).toBeInViewport({ ratio: 0.9 });
	await expect(chat.button("Needs your answer"), "it would cover the field").toBeHidden();
	await page.setViewportSize(size);

	await chat.button("Delete the session").click();
	await inspect(page, "delete");
	await chat.button("Cancel").click();
});

test.describe(() => {
	test.use({ serve: { sessions: Object.fromEntries(Array.from({ length: 105 }, (_, i) => [`old-${i}`, 2])) } });

	test("many sessions are listed a part at a time", async ({ page, server }) => {
		test.slow();
		const chat = new Chat(page);
		await server.signIn(page);
		await expect(chat.sessions.getByRole("link")).toHaveCount(100);
		await inspect(page, "many");
		await chat.button("Show more").click();
		await expect(chat.sessions.getByRole("link")).toHaveCount(105);
		await expect(chat.button("Show more")).toBeHidden();
	});
});

test("the keyboard alone makes a session, steers it, answers it and stops it", async ({ model, page, server }) => {
	const chat = new Chat(page);
	const { keyboard } = page;
	const reach = async (target: Locator, key = "Tab") => {
		await expect(target).toBeEnabled();
		for (let n = 0; n < 40 && !(await target.evaluate((element) => element === document.activeElement)); n++) await keyboard.press(key);
		await expect(target).toBeFocused();
	};
	const write = async (text: string, keys: string) => {
		await reach(chat.editor);
		await keyboard.insertText(text);
		await keyboard.press(keys);
		await expect(chat.editor).toHaveValue("");
	};
	const enter = test.info().project.use.hasTouch ? "Control+Enter" : "Enter";
	await server.signIn(page);
	await reach(chat.button("New session", chat.sessions));
	await keyboard.press("Enter");
	await write("Build it.", enter);
	(await model.next()).calls(["bash", { command: "echo one" }], ["bash", { command: "echo two" }]);
	await expect(chat.approval).toHaveCount(2);
	await write("Use tabs.", enter);
	await write("Then commit.", "Alt+Enter");
	await expect(chat.queue).toHaveText(/after you answer.*Use tabs\..*when the work is done.*Then commit\./);

	const edit = chat.button("Edit", chat.waiting("Then commit."));
	await reach(edit, "Shift+Tab");
	await keyboard.press("Enter");
	await expect(chat.dialog.getByRole("textbox")).toBeFocused();
	await keyboard.press("Escape");
	await expect(edit).toBeFocused();

	await reach(chat.button("Allow").first(), "Shift+Tab");
	await chat.answer(chat.button("Allow").first(), () => keyboard.press("Enter"));
	await expect(chat.approval).toHaveCount(1);
	await expect(chat.button("Allow")).toBeEnabled();
	await keyboard.press("Enter");
	await keyboard.press("Space");
	await reach(chat.button("Deny"));
	await chat.answer(chat.button("Deny"), () => keyboard.press("Space"));
	expect((await model.next()).heard).toMatchObject({
		results: [expect.stringMatching(/^one/), expect.not.stringMatching(/^two/)],
		texts: ["Use tabs."],
	});

	await write("How far?", "Control+s");
	expect((await model.next()).heard.texts).toContain("How far?");
	await reach(chat.button("Stop"), "Shift+Tab");
	await keyboard.press("Enter");
	await expect(chat.editor).toHaveValue("Then commit.");
});
