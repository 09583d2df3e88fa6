import { runProcess } from "../process/run.js"
import { createSpawn } from "../process/spawn.js"
import { locate } from "./locate.js"

export interface InstalledAgent {
  name: keyof typeof TESTED
  /** Absent if it is not on PATH. */
  path?: string
  /** Absent if it does not say. */
  version?: string
  /** The version that our tests run. */
  tested: string
}

const TESTED = { claude: "2.1.358", codex: "0.177.3", gemini: "0.72.0", opencode: "1.19.5", copilot: "1.0.102" }

/** The agent programs we test with, and which of them this machine has. */
export function installedAgents(env: NodeJS.ProcessEnv): Promise<InstalledAgent[]> {
  return Promise.all(
    (Object.keys(TESTED) as InstalledAgent["name"][]).map(async (name) => {
      const tested = TESTED[name]
      const path = locate(name, env)
      return path ? { name, path, version: await versionOf(path, env), tested } : { name, tested }
    }),
  )
}

async function versionOf(file: string, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  let output = ""
  const onOutput = (text: string, stream: string): void => {
    if (stream === "stdout") output = (output + text).slice(0, 1000)
  }
  const launch = { file, args: ["--version"], cwd: process.cwd(), env }
  const { code } = await runProcess(createSpawn(), launch, { timeoutMs: 30_000, onOutput })
  return code === 0 ? /\d+\.\d+\.\d+(?:[\w.-]*\w)?/.exec(output)?.[0] : undefined
}
