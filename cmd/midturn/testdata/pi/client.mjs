// Starts Pi's own RpcClient on the command in $DRIVEN, with this script's arguments.
import { writeFileSync } from "node:fs";
import { fileURLToPath, pathToFileURL } from "node:url";

const { RpcClient } = await import(pathToFileURL(`${process.env.PI_PACKAGE}/dist/modes/rpc/rpc-client.js`));

export const client = new RpcClient({
  cliPath: fileURLToPath(new URL("shim.mjs", import.meta.url)),
  provider: "lab",
  model: "plain",
  args: ["--agent-dir", process.env.AGENT, ...process.argv.slice(2)],
});
await client.start();

export const next = (type) => new Promise((resolve) => client.onEvent((e) => e.type === type && resolve(e)));

// Starts a run, and returns once it is in a tool call that lasts until the result is called.
export async function inTool(name, output = `${name} tool`) {
  const started = next("tool_execution_start");
  await client.prompt(`run until [ -e ${name}.gate ]; do sleep 0.01; done; echo ${output}`);
  await started;
  return async () => {
    const settled = next("agent_settled");
    writeFileSync(`${name}.gate`, "");
    await settled;
  };
}
