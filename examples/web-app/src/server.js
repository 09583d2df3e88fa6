import { createServer } from "node:http"
import { text } from "node:stream/consumers"
import { page } from "./page.js"
import { redis } from "./store.js"

const ACTIONS = {
  "/add": (item) => redis("RPUSH", "items", item),
}

createServer(async (request, response) => {
  if (request.method === "GET")
    return response.writeHead(200, { "content-type": "text/html" }).end(page(await redis("LRANGE", "items", "0", "-1")))
  const item = new URLSearchParams(await text(request)).get("item")
  if (!item || !Object.hasOwn(ACTIONS, request.url)) return response.writeHead(400).end()
  await ACTIONS[request.url](item)
  response.writeHead(303, { location: "/" }).end()
}).listen(Number(process.env.PORT ?? 3000), "127.0.0.1")
