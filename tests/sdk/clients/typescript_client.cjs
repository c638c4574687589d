// A host on the official TypeScript SDK: `typescript_client.cjs SERVER_ARGV...`. harness/client.py drives it.
// CommonJS, because `import` does not search NODE_PATH.

const readline = require("node:readline");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

// The SDK's own is a minute, which npx can need under Wine.
const START_TIMEOUT_MS = 300_000;

const reply = (fields) => console.log(JSON.stringify(fields));

async function main([command, ...args]) {
  const client = new Client({ name: "typescript-client", version: "1.0.0" });
  await client.connect(new StdioClientTransport({ command, args }), { timeout: START_TIMEOUT_MS });
  const { tools } = await client.listTools();
  reply({ pid: process.pid, tools: tools.map((tool) => tool.name) });

  for await (const line of readline.createInterface({ input: process.stdin })) {
    const order = JSON.parse(line);
    if (order.do === "call") {
      const result = await client.callTool({ name: order.tool, arguments: order.arguments });
      reply({ text: result.content.map((part) => part.text ?? "").join(""), failed: Boolean(result.isError) });
    } else if (order.do === "close") {
      await client.close();
      reply({ closed: true });
    } else if (order.do === "abandon") {
      process.exit(0);
    }
  }
  await client.close();
  // A leaked server's stdout would keep the event loop running.
  process.exit(0);
}

main(process.argv.slice(2));
