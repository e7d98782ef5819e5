// Carries out one order on each line, with ioredis on one connection, and prints what came of it.
import { once } from "node:events";
import { createInterface } from "node:readline";
import Redis from "ioredis";

const options = { maxRetriesPerRequest: 0, autoResendUnfulfilledCommands: false };
const redis = new Redis(process.argv[2], options).on("error", () => {});
const call = ([name, ...rest]) => redis.call(name, ...rest);
const ways = {
  together: (commands) => Promise.all(commands.map(call)),
  transaction: async (commands) => (await redis.multi(commands).exec())?.map(([, value]) => value) ?? null,
  subscribe: async ([[channel, ...messages]]) => {
    const listener = redis.duplicate();
    await listener.subscribe(channel);
    const heard = [];
    listener.on("message", (_, message) => heard.push(message));
    for (const message of messages) await redis.publish(channel, message);
    while (!heard.includes("end")) await once(listener, "message");
    listener.disconnect();
    return heard.slice(0, heard.indexOf("end"));
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { way, commands } = JSON.parse(line);
  if (redis.status !== "ready") await new Promise((ready) => redis.once("ready", ready));
  console.log(JSON.stringify(await ways[way](commands).catch((error) => ({ error: `${error.name}: ${error.message}` }))));
}
redis.disconnect();
