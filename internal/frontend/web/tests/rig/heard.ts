/** What the rig reads of a Chat Completions request. */
export type Chat = { messages: ChatMessage[] };

type ChatMessage = { role: "system" | "developer" | "user" | "assistant" | "tool"; content?: string | Part[] | null };

type Part =
	| { type: "text"; text: string }
	| { type: "image_url"; image_url: { url: string } }
	| { type: "file"; file: { filename: string; file_data: string } };

/** A session at the top, a sub-agent, or a side question. */
export type Asker = "main" | "child" | "aside";

/** Who asks, and what is new since the model's last reply. A reply that failed or was cut off does not count. */
export type Heard = {
	from: Asker;
	/** The conversation's first message, which tells sessions and sub-agents apart. */
	task: string;
	/** One for each user message, without its files. Of a side question, only the question. */
	texts: string[];
	/** As data URLs. */
	images: string[];
	/** The content of a text file is its text, and that of a PDF a data URL. */
	files: { name: string; content: string }[];
	/** One for each tool result. */
	results: string[];
};

const sideQuestion = /^The user has a side question.*?\nThe question:\n(.*)$/s;
const textFile = /\s*<file name="(.*?)">\n(.*?)\n<\/file>/gs;
const pdfLabel = /\s*\(The attached file ".*":\)/g;

export function hear({ messages }: Chat): Heard {
	const fresh = messages.slice(messages.findLastIndex((message) => message.role === "assistant") + 1);
	const said = fresh.filter((message) => message.role === "user");
	const attached = said.flatMap(partsOf);
	const question = textOf(said.at(-1)).match(sideQuestion)?.[1];
	const agent = textOf(messages[0]).includes("You are a sub-agent.") ? "child" : "main";
	return {
		from: question === undefined ? agent : "aside",
		task: textOf(messages.find((message) => message.role === "user")),
		texts: question === undefined ? said.map((message) => textOf(message).replace(textFile, "").replace(pdfLabel, "")) : [question],
		images: attached.flatMap((part) => (part.type === "image_url" ? [part.image_url.url] : [])),
		files: attached.flatMap(filesOf),
		results: fresh.filter((message) => message.role === "tool").map(textOf),
	};
}

function partsOf(message?: ChatMessage): Part[] {
	const content = message?.content ?? [];
	return typeof content === "string" ? [{ type: "text", text: content }] : content;
}

function textOf(message?: ChatMessage): string {
	return partsOf(message)
		.flatMap((part) => (part.type === "text" ? [part.text] : []))
		.join("\n");
}

function filesOf(part: Part): Heard["files"] {
	switch (part.type) {
		case "file":
			return [{ name: part.file.filename, content: part.file.file_data }];
		case "text":
			return Array.from(part.text.matchAll(textFile), ([, name = "", content = ""]) => ({ name, content }));
		case "image_url":
			return [];
	}
}
