// Reads an Order on standard input, and answers with a Receipt on standard output.
// exchange.py generates the code that this needs, and runs it.
const fs = require("node:fs");
const { Builder, ByteBuffer } = require("flatbuffers");
const flexbuffers = require("flatbuffers/js/flexbuffers.js");
const shop = require("./generated/shop.js");

// The schema's comments say how each of Python's types is stored.
const MINUTE = 60_000_000n;
const DAY = 24n * 60n * MINUTE;
const instant = (microseconds) => new Date(Number(microseconds / 1000n)).toISOString();
const day = (days) => instant(BigInt(days) * DAY).slice(0, 10);
const hex = (half) => half.toString(16).padStart(16, "0");
const uuid = ({ high, low }) =>
  (hex(high) + hex(low)).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
const map = (entries) => new Map(entries.map(({ key, value }) => [key, value]));
const cents = (decimal) => Math.round(Number(decimal) * 100);

function total(order) {
  const discounts = map(order.discounts);
  let sum = 0;
  for (const { sku, price, count } of order.lines) {
    sum += Math.round((cents(price) * count * (100 - (discounts.get(sku) ?? 0))) / 100);
  }
  for (const { value } of order.vouchers) sum -= cents(value);
  return (sum / 100).toFixed(2);
}

function arrival(order) {
  const closed = new Set(order.closedOn);
  let days = order.due;
  while (closed.has(days)) days++;
  return BigInt(days) * DAY + order.opens + order.staysOpen / 2n;
}

function slip(order) {
  const extra = order.extra.length ? flexbuffers.toObject(new Uint8Array(order.extra).buffer) : {};
  return [
    `Order ${uuid(order.id)} of ${instant(order.placed)}, ${order.state} in ${order.currency}`,
    `${shop.Priority[order.priority]} to ${map(order.address).get("city")} by ${day(order.due)}`,
    `Parcels: ${order.parcels.map(({ items }) => items.join("+")).join(", ")}`,
    `Labels: ${order.labels.map(({ items }) => Buffer.from(items).toString("hex")).join(", ")}`,
    `Remarks: ${order.remarks?.items.join(", ") ?? "none"}`,
    `Extra: ${JSON.stringify(extra)}`,
    `Handling: ${order.handling.join(", ") || "none"}`,
  ];
}

const order = shop.Order.getRootAsOrder(new ByteBuffer(fs.readFileSync(0))).unpack();
const shipment = new shop.UUIDT(order.id.high, order.id.low + 1n);
const receipt = new shop.ReceiptT(shipment, arrival(order), total(order), slip(order), order);
// A set is stored sorted, with no repeats.
order.handling = [...new Set([...order.handling, "checked"])].sort();

const builder = new Builder();
builder.finish(receipt.pack(builder));
process.stdout.write(builder.asUint8Array());
