import type { Command } from "commander"
import { aboutOneLoop, onDemand, repeated, withGoal } from "../options.js"

const CHECK_HELP = `
Examples:
  loop check --since origin/main
  loop check --check "npm test" --since HEAD

Exit codes: 0 met, 1 error, 2 impossible, 3 budget spent, 4 not yet, 6 needs a person, 8 busy.`

export function declareBar(program: Command): void {
  const check = program.command("check").description("Run a loop's bar on the files as they are, with no worker")
  aboutOneLoop(check, "print one event a line").option(
    "--since <rev>",
    "take the baseline and the bar from this commit",
  )
  withGoal(check, "check a goal with no file, in this folder")
    .option("--allow <id>", "allow the finding that an earlier check printed this ID for (repeats)", repeated)
    .option("--check <command>", "with no file: a command that must pass (repeats)", repeated)
    .option("--done-when <predicate>", "with no file: a check as in a .loop file (repeats)", repeated)
    .option("--agent <agent>", "the default judge: claude, codex, gemini, opencode, copilot or acp:COMMAND")
    .option("--model <model>", "the default judge's model")
    .option("--usd <dollars>", "the limit on spend, or `unlimited`")
    .option("--hook <program>", "answer a hook of this program on standard input: claude")
    .option("--max-blocks <n>", "with --hook: times in a row that it keeps a turn from ending (default: 5)")
    .addHelpText("after", CHECK_HELP)
    .action(onDemand(() => import("../commands/check.js")))
  aboutOneLoop(program.command("receipt").description("Print what was verified, as Markdown for a pull request"))
    .addHelpText("after", "\nExit codes: 0 met, and the files are still those; 1 error; 4 anything else.")
    .action(onDemand(() => import("../commands/receipt.js")))
  program
    .command("draft")
    .description("Have a read-only agent propose a loop for a goal")
    .argument("<goal...>", "what you want, in your own words")
    .option("--out <file>", "the .loop file to write (default: named after the goal)")
    .option("--agent <agent>", "who drafts: claude, codex, gemini, opencode, copilot, acp:COMMAND or command:COMMAND")
    .option("--model <model>", "its model")
    .option("--usd <dollars>", "the limit on spend, or `unlimited`", "2")
    .option("--timeout <duration>", "the limit on one try, or `unlimited`", "15m")
    .option("--try", "run the proposed commands without asking")
    .option("--no-try", "neither run them nor ask")
    .option("--json", "print JSON")
    .addHelpText("after", "\nExit codes: 0 written, 1 error, 2 nothing could meet the goal, 3 budget spent.")
    .action(async (words, options) => {
      process.exitCode = await (await import("../commands/draft.js")).run(words.join(" "), options)
    })
}
