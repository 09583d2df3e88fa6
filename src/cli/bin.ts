#!/usr/bin/env node
// The installed command. It is built as CommonJS, because starting Node's module loader takes longer than `--help`
// and `status` take to run; scripts/assets/quick.mjs builds those two into files of their own.
const [first = ""] = process.argv.slice(2)
const quick = first === "status" ? "status" : ["--help", "-h", "--version", "-V"].includes(first) && "help"

if (quick) void require(`./quick-${quick}.cjs`).execute()
else require("./main.cjs").command()
