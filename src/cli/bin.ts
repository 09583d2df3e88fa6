#!/usr/bin/env node
// The installed command. It is built as CommonJS, because starting Node's module loader takes longer than `--help`
// and `status` take to run. scripts/commands.mjs builds the quick files.
const [first = ""] = process.argv.slice(2)
const quick = first === "status" ? "status" : ["--help", "-h", "--version", "-V"].includes(first) && "help"

if (quick) void require(`./quick-${quick}.cjs`).execute()
else if (first === "ui") require("./quick-ui.cjs")
else require("./main.cjs").command()
