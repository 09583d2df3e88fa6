import type { Command } from "commander"
import { aboutOneLoop, onDemand } from "../options.js"

export function declareLanguage(program: Command): void {
  aboutOneLoop(
    program.command("explain").description("Read a loop back in plain English, with the most it can cost"),
  ).action(onDemand(() => import("../commands/explain.js")))
  aboutOneLoop(program.command("lint").description("Look for the usual mistakes in a loop"))
    .option("--try", "also run each check a few times, and report those that are already green or flaky")
    .addHelpText("after", "\nExit codes: 0 no errors (there may be warnings), 1 errors.")
    .action(onDemand(() => import("../commands/lint.js")))
  aboutOneLoop(
    program.command("parse").description("Print a loop's plan as JSON, opening no file that it names"),
    "print mistakes as JSON too",
  ).action(onDemand(() => import("../commands/parse.js")))
}
