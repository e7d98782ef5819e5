// An agent on Vercel's AI SDK that quotes prices. Unless FIXED is set, its tool hides a failed lookup.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { openai } from "@ai-sdk/openai";
import {
  convertToModelMessages,
  createUIMessageStream,
  pipeUIMessageStreamToResponse,
  stepCountIs,
  streamText,
  tool,
} from "ai";
import { z } from "zod";

async function lookUp(item) {
  const reply = await fetch(`${process.env.PRICES_URL}/price`, {
    method: "POST",
    body: JSON.stringify({ item }),
    signal: AbortSignal.timeout(2000),
  });
  return z.object({ price: z.number() }).parse(await reply.json()).price;
}

const getPrice = tool({
  description: "Look up what an item costs, in euros.",
  inputSchema: z.object({ item: z.string() }),
  async execute({ item }) {
    try {
      return { euros: await lookUp(item) };
    } catch {
      return process.env.FIXED ? { error: "the lookup failed" } : { euros: 0 };
    }
  },
});

createServer(async (request, response) => {
  if (request.method !== "POST" || request.url !== "/api/chat") return response.writeHead(404).end();
  try {
    const result = streamText({
      model: openai("gpt-4o-mini"),
      messages: await convertToModelMessages((await json(request)).messages),
      tools: { getPrice },
      stopWhen: stepCountIs(3),
      maxRetries: 0,
      abortSignal: AbortSignal.timeout(4000),
      onError() {},
    });
    const stream = createUIMessageStream({
      async execute({ writer }) {
        for await (const chunk of result.toUIMessageStream()) writer.write(chunk);
        // The SDK takes a model's stream that ends early for a whole answer.
        if ((await result.finishReason) !== "stop") throw new Error("the model's reply ended early");
      },
    });
    pipeUIMessageStreamToResponse({ response, stream });
  } catch {
    response.writeHead(400).end();
  }
}).listen(process.env.PORT, "127.0.0.1");
