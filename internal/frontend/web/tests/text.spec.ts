import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { expect, notes, test } from "./rig/chat.ts";

// The rig fails any test whose page throws, breaks its policy or asks anything of another origin.
// These texts lead only to the test's own server, so the requests for them are counted here.
const markup = `<img src="/planted" onerror="document.title='ran'"><script>document.title='ran'</script>`;

async function expectOnlyText(page: Page, requests: string[]): Promise<void> {
	await expect(page.locator("body").locator("script, iframe, style, img, [onerror], [onclick]")).toHaveCount(0);
	await expect(page.locator('a:not([href^="#"], [href^="http:"])')).toHaveCount(0);
	await expect(page).not.toHaveTitle("ran");
	expect(requests.filter((url) => url.includes("planted"))).toEqual([]);
}

function requestsOf(page: Page): string[] {
	const urls: string[] = [];
	page.on("request", (request) => urls.push(request.url()));
	return urls;
}

test.use({ serve: { flags: ["--ask", "bash(echo *)", "--tools", "+ask_user"] } });

test("a model's and a tool's text stays text", async ({ chat, model, page, server }) => {
	const requests = requestsOf(page);
	writeFileSync(join(server.work, "page.html"), `${markup}\n`);
	await chat.send("Read it.");
	let request = await model.next();
	const links = `[one](javascript:alert(1)) [two](JaVa&#x53;cript:alert(1)) [three](data:text/html,x) [four](/planted) [five](#code=planted) <javascript:alert(1)>`;
	request.stream(`${markup}\n\n${links}\n\n![a chart](${server.url}/planted.png)\n\n\`\`\`"><b>\n${markup}\n\`\`\`\n\n**end**`);
	request.calls(["bash", { command: "cat page.html" }], ["<b>tool</b>", { [markup]: markup }]);
	request = await model.next();
	await expect(chat.conversation.getByRole("strong")).toHaveText("end");
	await expect(chat.conversation.getByRole("link"), "an image is only a link").toHaveText([/a chart/]);
	await expect(chat.conversation.getByRole("link")).toHaveAttribute("rel", "noopener noreferrer");
	await expect(chat.conversation).toContainText("one (javascript:alert(1))");
	await chat.parsed();
	await chat.text("cat page.html").click();
	await expect(chat.text(markup), "in the reply, its code and the output").toHaveCount(3);

	request.calls(
		["bash", { command: `echo safe\u202e;\r\u001b[2K\u200b\u00a0'${markup}'` }],
		["ask_user", { question: markup, options: [markup, "no\u202eyes"] }],
		["agent", { description: markup, prompt: markup }],
	);
	await expect(chat.approval).toContainText(`echo safe<U+202E>;<U+000D><U+001B>[2K<U+200B><U+00A0>'${markup}'`);
	await expect(chat.button(markup, chat.question)).toBeVisible();
	await expect(chat.question).toContainText("no<U+202E>yes");
	await expect(chat.conversation, "the call's own row is not turned around").toContainText("echo safe\ufffd;");
	await expectOnlyText(page, requests);

	await page.getByRole("link", { name: `Open ${markup}` }).click();
	await expect(page.getByRole("heading", { name: markup })).toBeVisible();
	(await model.next("child")).fail(400, `No: ${markup}`);
	await expect(chat.conversation).toContainText(/The request failed: .*<img src=/);
	await expectOnlyText(page, requests);
});

test("names, titles and ids stay text", async ({ chat, model, page, server }) => {
	const requests = requestsOf(page);
	await chat.attach({ ...notes, name: "<img src=planted>.txt" });
	await expect(chat.attachments).toHaveText(["<img src=planted>.txt"]);
	await chat.send(markup);
	await model.next();
	await expect(page.getByRole("heading", { name: /^<img src="\/planted"/ })).toBeVisible();
	await server.api("POST /v1/sessions/{id}/commands", { id: "work", body: { type: "set_session_name", name: "<i>a\u202eb</i>" } });
	await expect(page).toHaveTitle("<i>a\ufffdb</i> · midturn");
	await expect(page.getByRole("heading", { name: "<i>a\ufffdb</i>" })).toBeVisible();

	await server.api("POST /v1/sessions/{id}/inputs", { id: "work", body: { inputId: "..", message: "Dots", behavior: "steer", source: markup } });
	await expect(chat.waiting("Dots")).toContainText(`from ${markup}`);
	await expectOnlyText(page, requests);
	await chat.button("Take back").click();
	await expect(chat.editor, "an id is no part of a path").toHaveValue("Dots");

	await page.goto(`/#${new URLSearchParams({ session: "../logins?<b>" })}`);
	await expect(page.getByRole("heading", { name: "This session is gone" })).toBeVisible();
	expect(requests.filter((url) => !/\/v1\/(sessions|markdown)/.test(url) && url.includes("/v1/"))).toEqual([]);
});
