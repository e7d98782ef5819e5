// Exits with 0 where node-postgres can connect to the URL and run a query.
import pg from "pg";

const client = new pg.Client(process.argv[2]);
await client.connect();
await client.query("SELECT 1");
await client.end();
