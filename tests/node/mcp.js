// Drives a job from analysis to patch with the official MCP client. Its arguments are the
// loopgauge program and a loop.yaml; it prints what the tools answered.
const assert = require("node:assert/strict");
const { setTimeout: sleep } = require("node:timers/promises");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

const [command, configPath] = process.argv.slice(2);

async function connect() {
  const client = new Client({ name: "test", version: "1" });
  // The client reports here any line on stdout that is not the protocol.
  client.onerror = (error) => assert.fail(error);
  await client.connect(new StdioClientTransport({ command, args: ["mcp"], env: process.env }));
  return client;
}

async function call(client, name, input) {
  const result = await client.callTool({ name, arguments: input });
  assert.ok(!result.isError, JSON.stringify(result));
  assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
  return result.structuredContent;
}

async function main() {
  const first = await connect();
  const { tools } = await first.listTools();
  const analysis = await call(first, "analyze_project", { configPath });
  const estimate = await call(first, "estimate_savings", { configPath });
  const { jobId } = await call(first, "optimize_harness", { configPath });
  await first.close();

  const client = await connect();
  const job = { configPath, jobId };
  while ((await call(client, "get_optimization_status", job)).status === "running") {
    await sleep(200);
  }
  const report = await call(client, "get_cost_report", job);
  const comparison = await call(client, "compare_results", job);
  const run = await call(client, "run_optimized_task", { ...job, prompt: "Write answer-9." });
  await client.close();
  console.log(JSON.stringify({ tools, analysis, estimate, report, comparison, run }));
}

main();
