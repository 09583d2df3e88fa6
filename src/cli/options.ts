import type { Command } from "commander"

export interface OneLoopOptions {
  loop?: string
  json?: boolean
}

/** Adds `[file]`, `--loop` and `--json`. Declare a command's other arguments first. */
export function aboutOneLoop(command: Command, json = "print JSON"): Command {
  return command
    .argument("[file]", "a .loop file or a config (default: this folder's loop)")
    .option("--loop <name>", "a loop's name or id, as `loop ls` lists it")
    .option("--json", json)
}

/** Collects a flag that may be given more than once. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value]
}

/** An action that loads its code only when it is run, which keeps `--help` fast. The code returns the exit code. */
export function onDemand(load: () => Promise<{ run(...args: never[]): number | Promise<number> }>) {
  return async (...args: unknown[]): Promise<void> => {
    // Commander adds the command itself, which would fill an optional parameter of `run`.
    process.exitCode = await (await load()).run(...(args.slice(0, -1) as never[]))
  }
}
