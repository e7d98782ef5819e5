// Reads one order a line, makes that call, and prints what the client saw.
import { createInterface } from "node:readline";

async function withFetch({ url, stream, region }, seen) {
  const reply = await fetch(`${url}/lookup`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ region, stream }),
  });
  if (!reply.ok) throw new Error(`status ${reply.status}`);
  seen.text = await reply.text();
}

async function withVercel({ url, stream, system, question, schema, tools, input, results }, seen) {
  const { generateText, jsonSchema, streamText, tool } = await import("ai");
  const { createOpenAI } = await import("@ai-sdk/openai");
  const messages = [{ role: "user", content: question }];
  for (const [number, value] of results.entries()) {
    const call = { toolCallId: `call_${number}`, toolName: "lookup" };
    messages.push(
      { role: "assistant", content: [{ type: "tool-call", ...call, input }] },
      { role: "tool", content: [{ type: "tool-result", ...call, output: { type: "json", value } }] },
    );
  }
  const asked = {
    model: createOpenAI({ baseURL: `${url}/v1`, apiKey: "key-for-the-tests" }).chat("m"),
    tools: Object.fromEntries(tools.map((name) => [name, tool({ inputSchema: jsonSchema(schema) })])),
    maxRetries: 0,
    system,
    messages,
  };
  if (!stream) {
    const reply = await generateText(asked);
    seen.text = reply.text;
    seen.calls = reply.toolCalls.map((call) => [call.toolName, call.input]);
    return;
  }
  for await (const part of streamText({ ...asked, onError() {} }).fullStream) {
    if (part.type === "text-delta") seen.text += part.text;
    if (part.type === "tool-call") seen.calls.push([part.toolName, part.input]);
    if (part.type === "error") throw part.error;
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const order = JSON.parse(line);
  const seen = { text: "", calls: [] };
  try {
    await (order.client === "fetch" ? withFetch : withVercel)(order, seen);
  } catch (error) {
    seen.error = [error.name, error.statusCode, error.message].join(" ");
  }
  console.log(JSON.stringify(seen));
}
