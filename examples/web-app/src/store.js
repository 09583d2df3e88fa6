import { execFile } from "node:child_process"
import { promisify } from "node:util"

const url = process.env.REDIS_URL ?? "redis://127.0.0.1:6379"

/** Runs one Redis command. It goes through redis-cli so that the app needs no package. */
export async function redis(...command) {
  const { stdout } = await promisify(execFile)("redis-cli", ["-e", "--json", "-u", url, ...command])
  return JSON.parse(stdout)
}
