import { Command } from "commander"
import { VERSION } from "../api/basics.js"
import { declareAudit } from "./declare/audit.js"
import { declareBar } from "./declare/bar.js"
import { declareCron } from "./declare/cron.js"
import { declareFleet } from "./declare/fleet.js"
import { declareLanguage } from "./declare/language.js"
import { declareMcp } from "./declare/mcp.js"
import { declareRun } from "./declare/run.js"
import { declareDoctor, declareState, declareSteering } from "./declare/state.js"
import { declareWeb } from "./declare/web.js"
import { withNoSandbox } from "./options.js"

const STARTS_AGENTS = [["run"], ["retry"], ["draft"], ["cron", "add"], ["fleet", "worker"]]

/** The table of commands. It only declares them: each one's code is loaded when it is run. */
export function createProgram(): Command {
  const program = new Command("loop")
    .description("Runs a coding agent at a goal until checks and independent judges say it is met.")
    .version(VERSION)
    .configureHelp({
      subcommandTerm: (command) => `${command.name()} ${command.usage().replace("[options]", "").trim()}`.trim(),
    })
    .configureOutput({
      outputError: (text, write) =>
        write(text.includes("too many arguments") ? `${text}Text of several words needs quotes.\n` : text),
    })
    .showHelpAfterError("Add --help to see what a command takes.")
    .addHelpText("after", '\nStart with `loop init`, or `loop run --goal "fix the bug" --check "npm test"`.')
  declareRun(program.commandsGroup("Run:"))
  declareState(program.commandsGroup("Watch:"))
  declareWeb(program)
  declareSteering(program.commandsGroup("Steer:"))
  declareBar(program.commandsGroup("The bar:"))
  declareLanguage(program)
  declareAudit(program)
  declareCron(program.commandsGroup("More:"))
  declareFleet(program)
  declareMcp(program)
  declareDoctor(program.helpCommand(true))
  for (const path of STARTS_AGENTS) {
    withNoSandbox(
      path.reduce((parent, name) => parent.commands.find((each) => each.name() === name) as Command, program),
    )
  }
  return program
}
