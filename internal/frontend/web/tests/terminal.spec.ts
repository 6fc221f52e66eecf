import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname } from "node:path";
import binary from "./rig/binary.ts";
import { Chat, expect, test } from "./rig/chat.ts";

test("the link of /web opens the terminal's session, and the page follows /new", async ({ browser, model, server }) => {
	test.skip(process.platform !== "linux", "it takes its terminal from util-linux's script");
	await server.kill(); // only its home is needed
	const terminal = spawn("script", ["-qfc", 'stty cols 200 rows 60; exec "$PROGRAM" --provider rig --model scripted', "/dev/null"], {
		cwd: server.work,
		env: { HOME: dirname(server.work), PATH: process.env.PATH, TERM: "xterm-256color", PROGRAM: binary() },
	});
	const exited = once(terminal, "exit");
	let shown = "";
	terminal.stdout.setEncoding("utf8").on("data", (text) => {
		shown += text;
	});
	const enter = async (line: string) => {
		shown = "";
		terminal.stdin.write(`\x1b[200~${line}\x1b[201~`);
		await expect.poll(() => shown).toContain(line);
		terminal.stdin.write("\r");
	};
	const page = await browser.newPage();
	try {
		await expect.poll(() => shown).toContain("scripted");
		await enter("Count to three.");
		const request = await model.next();
		await enter("/web 127.0.0.1:0");
		const link = /http:\/\/127\.0\.0\.1:\d+\/#code=[\w-]+(?=[^\w-])/;
		await expect.poll(() => shown).toMatch(link);
		await page.goto(link.exec(shown)?.[0] ?? "");

		const chat = new Chat(page);
		await expect(chat.conversation).toContainText("Count to three.");
		await expect(chat.button("Delete the session")).toBeHidden();
		await chat.enqueue("Backwards.", "Steer");
		await expect.poll(() => shown).toContain("Backwards.");
		request.say("One, two, three.");
		(await model.next()).say("Three, two, one.");
		await expect(chat.button("Send")).toBeVisible();

		await chat.editor.fill("Half a thought");
		await enter("/new");
		await expect(chat.text(/^Give the agent a task/)).toBeVisible();
		await expect(chat.editor).toHaveValue("Half a thought");
		await chat.press("Send");
		expect((await model.next()).heard.task).toBe("Half a thought");
	} finally {
		await page.close();
		terminal.kill(); // it passes that on
		await exited;
	}
});
