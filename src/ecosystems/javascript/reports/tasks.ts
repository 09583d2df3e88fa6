// pnpm and Turborepo run several packages' scripts at once, and start each line with the name of its task.
import { nearest } from "../../../workspace/project.js"

const PNPM_START = /^(\S+) ([\w:.-]+)\$ /
const TURBO_START = /^(\S+:\S+): cache (?:miss|hit|bypass), /
const STARTS_A_TASK = /^\S+(?: [\w:.-]+\$ |: cache (?:miss|hit|bypass), )/m
const MAX_TASKS = 5000

export interface TaskOutput {
  /** Absent for what the task runner itself prints, and for all of a command that uses none. */
  task?: { prefix: string; folder?: string }
  /** Whole lines, without the prefix. */
  block: string
}

/** From its cache Turborepo would replay a task's output, or print nothing, and no test would be seen to run. */
export function uncachedTasks(cwd: string): NodeJS.ProcessEnv {
  return nearest(cwd, "turbo.json", "turbo.jsonc") ? { TURBO_FORCE: "true" } : {}
}

/** Splits blocks of lines by task. A prefix counts only once its task has been announced. */
export function taskSplitter(): (block: string) => TaskOutput[] {
  const tasks = new Map<string, TaskOutput["task"]>()
  return (block) => {
    if (tasks.size === 0 && !STARTS_A_TASK.test(block)) return [{ block }]
    const parts: TaskOutput[] = []
    for (const line of block.slice(0, -1).split("\n")) {
      const [, folder, script] = PNPM_START.exec(line) ?? []
      const prefix = folder ? `${folder} ${script}` : TURBO_START.exec(line)?.[1]
      if (prefix && tasks.size < MAX_TASKS) tasks.set(prefix, { prefix, folder })
      const end = `${line} `.indexOf(": ")
      const task = end > 0 ? tasks.get(line.slice(0, end)) : undefined
      const text = `${task ? line.slice(end + 2) : line}\n`
      const latest = parts.at(-1)
      if (latest && latest.task === task) latest.block += text
      else parts.push({ task, block: text })
    }
    return parts
  }
}
