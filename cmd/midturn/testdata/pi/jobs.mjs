// Adds jobs with their notices, a side question and a message that the provider refuses to a session.
import { client, inTool, next } from "./client.mjs";

async function answered(command) {
  const replied = new Promise((resolve) => client.onEvent((e) => e.type === "turn_end" && e.message.stopReason === "stop" && resolve()));
  await client.send(command);
  await replied;
}

let release = await inTool("first");
await answered({ type: "prompt", message: "how far?", streamingBehavior: "now" });
await client.send({ type: "aside", message: "by the way" });
await release();

// The provider refuses this job's notice, so the next prompt has it edited out.
release = await inTool("refused", "UNSPEAK''ABLE");
await answered({ type: "background" });
await release();
await client.promptAndWait("again");

// This one is still open at the end.
const started = next("tool_execution_start");
await client.prompt("run sleep 600");
await started;
const settled = next("agent_settled");
await client.send({ type: "background", detach: true });
await settled;
await client.stop();
