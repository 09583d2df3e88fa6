#!/usr/bin/env node
// The installed command. It is built as CommonJS, because starting Node's module loader takes longer than `--help`
// and `status` take to run; scripts/assets/quick.mjs builds those two into files of their own.
const [first = ""] = process.argv.slice(2)
const quick = first === "status" ? "status" : ["--help", "-h", "--version", "-V"].includes(first) && "help"

const load = (name: string): typeof import("./execute.js") => require(`./quick-${name}.cjs`)

if (quick) void load(quick).execute()
else
  import("./main.js").catch((error) => {
    if (error?.code !== "EMFILE" && error?.code !== "ENFILE") throw error
    // Node opens all of a module's imports at once. When it has closed them, there is a descriptor for one more file.
    process.exitCode = 1
    process.once("beforeExit", () => load("help").reportShortage(error))
  })
