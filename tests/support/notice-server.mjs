// A service that takes notices on loopback. It prints its port, and adds each body to the file `notices` as a line.
// While the file `down` exists it answers 503 and keeps nothing, and while `hang` does it keeps them and never answers.

import { appendFileSync, existsSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const server = createServer(async (request, response) => {
  const body = await text(request);
  if (existsSync("down")) return response.writeHead(503).end();
  appendFileSync("notices", `${body}\n`);
  if (!existsSync("hang")) response.end("{}");
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
