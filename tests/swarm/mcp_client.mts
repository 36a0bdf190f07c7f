// Connects the protocol's own client to `sw mcp`. Prints the tools, and then the result of each call read from stdin.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [toolsDir, sw]: string[] = process.argv.slice(2);
const load: NodeJS.Require = createRequire(`${toolsDir}/`);
const { Client }: typeof import("@modelcontextprotocol/client") = load("@modelcontextprotocol/client");
const { StdioClientTransport }: typeof import("@modelcontextprotocol/client/stdio") = load(
  "@modelcontextprotocol/client/stdio",
);

function print(value: unknown): void {
  console.log(JSON.stringify(value));
}

const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command: sw, args: ["mcp"], env: process.env as Record<string, string> }));
print((await client.listTools()).tools);
for await (const line of createInterface({ input: process.stdin })) {
  client.callTool(JSON.parse(line)).then(print);
}
await client.close();
