// ion-js must find the records and nothing else, however much padding follows them.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const ion = require("ion-js");

function check(align, lengths) {
  const lines = lengths.map((length, n) => JSON.stringify({ n, list: [null, true, 0.5], s: "x".repeat(length) }));
  const args = ["convert", "-", "--format", "ion", "--align", String(align)];
  const file = execFileSync(process.argv[2], args, { input: lines.join("\n"), maxBuffer: Infinity });
  assert.ok(file.length > 2 * align, "the file has too few chunks to be padded");
  const found = ion.loadAll(file).map((record) => JSON.stringify(record));
  assert.equal(found.length, lines.length, `records at --align ${align}`);
  found.forEach((line, n) => assert.ok(line === lines[n], `record ${n} differs at --align ${align}`));
}

const series = (count, item) => Array.from({ length: count }, (_, n) => item(n));

// Each record has a chunk to itself, and between them they leave every gap that there is.
check(1024, series(1100, (n) => 600 + n));
check(9000, series(400, (n) => 4700 + n));
// Chunks that are nearly full of small records, and chunks that are nearly half padding.
check(1 << 20, series(30000, (n) => n % 200));
check(1 << 20, series(4, (n) => 600000 + n));
console.log("ion-js reads every record and nothing else");
