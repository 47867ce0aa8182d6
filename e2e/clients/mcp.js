// The official client, over streamable HTTP. Without a page's address it only lists its tabs.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [server, url] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StreamableHTTPClientTransport(new URL(server)));
const names = (await client.listTools()).tools.map((tool) => tool.name);
const call = async (name, args, options) =>
  (await client.callTool({ name: `browser_${name}`, arguments: args }, undefined, options)).content[0].text;
console.log(names.join(" "));
console.log(await (url ? call("navigate", { url }) : call("tabs", {})));
if (url && names.includes("browser_console_messages")) {
  console.log(await call("console_messages", {}));
  await call("wait_for", { time: 300 }, { timeout: 300 }).catch(() => {});
  await call("tabs", {}, { timeout: 5000 });
  console.log("cancelled at once");
}
await client.close();
